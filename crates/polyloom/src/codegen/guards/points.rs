//! Plain loops over the points of a set, for tests that look at each row or index.

use crate::codegen::c::Stmt;
use crate::codegen::printer::Printer;
use crate::codegen::sum::Sum;
use polyloom_isl::{Dim, PwAff, Result, Set};

/// The statements for the point with these coordinates.
type Visit<'a> = &'a dyn Fn(&[Sum]) -> Result<Vec<Stmt>>;

/// Loops that visit each point of a bounded set, and a bound on how many there are.
pub fn each_point(printer: &Printer, set: &Set, visit: Visit) -> Result<(Vec<Stmt>, Sum)> {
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
    let visit = |point: &[Sum]| Ok(Stmt::guarded(&printer.conditions(&inside)?, visit(point)?));
    let (loops, count) = over_box(printer, &bounds, &[], &visit)?;

    let conditions = printer.conditions(&reached.gist(context))?;
    let count = match conditions.as_slice() {
        [] => count,
        _ => Sum::term(format!("({} ? {count} : 0)", conditions.join(" && "))),
    };
    Ok((Stmt::guarded(&conditions, loops), count))
}

fn over_box(
    printer: &Printer,
    bounds: &[[PwAff; 2]],
    outer: &[Sum],
    visit: Visit,
) -> Result<(Vec<Stmt>, Sum)> {
    let Some([first, last]) = bounds.get(outer.len()) else {
        return Ok((visit(outer)?, Sum::number(1)));
    };
    let (first, last) = (printer.value(first)?, printer.value(last)?);
    let name = printer.unused("at", &|name| printer.is_counter(name));
    let point = [outer, &[Sum::term(&name)]].concat();
    let (body, count) =
        printer.with_counter(Sum::term(&name), || over_box(printer, bounds, &point, visit))?;
    let head = format!("for ({} {name} = {first}; {name} <= {last}; {name}++)", printer.int());
    Ok((vec![Stmt::Block(head, body)], count.times(&last.plus(-1, &first).offset(1))))
}
