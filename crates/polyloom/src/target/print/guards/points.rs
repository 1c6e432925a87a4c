//! Plain loops over the points of a set, for tests that look at each row or index.

use crate::loops::Index;
use crate::target::print::lines::Line;
use crate::target::print::printer::{Printer, term};
use polyloom_isl::{Dim, PwAff, Result, Set};

/// The statements for the point with these coordinates.
type Visit<'a> = &'a dyn Fn(&[Index]) -> Result<Vec<Line>>;

/// Loops that visit each point of a bounded set, and a bound on how many there are.
pub fn each_point(printer: &Printer, set: &Set, visit: Visit) -> Result<(Vec<Line>, Index)> {
    let context = &printer.scop.context;
    let reached = set.params().intersect(context);
    let points = set.intersect_params(&reached);
    let ends = |at| {
        [points.dim_min(at), points.dim_max(at)].map(|end| end.coalesce().gist_params(&reached))
    };
    let bounds: Vec<[PwAff; 2]> = (0..points.dim(Dim::Set)?).map(ends).collect();

    let space = points.space();
    let mut hull = space.universe().intersect_params(&reached);
    for (at, [first, last]) in bounds.iter().enumerate() {
        let counter = space.coordinate(at).to_piecewise();
        hull = hull.intersect(&first.insert_domain(&space).le_set(&counter));
        hull = hull.intersect(&counter.le_set(&last.insert_domain(&space)));
    }
    let inside =
        if hull.is_subset(&points)? { space.universe() } else { points.gist_params(&reached) };
    let visit = |point: &[Index]| Ok(Line::guarded(&printer.conditions(&inside)?, visit(point)?));
    let (loops, count) = over_box(printer, &bounds, &[], &visit)?;

    let conditions = printer.conditions(&reached.gist(context))?;
    let count = match conditions.as_slice() {
        [] => count,
        _ => term(format!("({} ? {} : 0)", conditions.join(" && "), printer.index(&count))),
    };
    Ok((Line::guarded(&conditions, loops), count))
}

fn over_box(
    printer: &Printer,
    bounds: &[[PwAff; 2]],
    outer: &[Index],
    visit: Visit,
) -> Result<(Vec<Line>, Index)> {
    let Some([first, last]) = bounds.get(outer.len()) else {
        return Ok((visit(outer)?, Index::number(1)));
    };
    let (first, last) = (printer.indexer.value(first)?, printer.indexer.value(last)?);
    let name = printer.indexer.local("at");
    let point = [outer, &[term(&name)]].concat();
    let (body, count) =
        printer.indexer.with_counter(term(&name), || over_box(printer, bounds, &point, visit))?;
    let [from, to] = [&first, &last].map(|end| printer.index(end));
    let head = format!("for ({} {name} = {from}; {name} <= {to}; {name}++)", printer.int());
    Ok((vec![Line::Block(head, body)], count.times(&last.plus(-1, &first).offset(1))))
}
