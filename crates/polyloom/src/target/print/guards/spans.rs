//! The test that footprints do not overlap, on the ranges of addresses that hold them.
//!
//! Addresses are computed as unsigned integers, so a footprint that leaves its array is harmless.

use super::extreme;
use super::passes::{Passes, up_to};
use super::points::each_point;
use crate::loops::Index;
use crate::model::assumptions::{Footprint, Indices, Pass, Term};
use crate::target::print::lines::Line;
use crate::target::print::printer::{Printer, term};
use crate::target::tuning::code::MOST_PAIRS;
use itertools::Itertools;
use polyloom_isl::Result;

/// Statements, and a variable that they set to whether the `earlier` conditions hold and the
/// footprints are apart. The footprints are computed only if those conditions hold.
pub fn all_apart(
    printer: &Printer,
    footprints: &[Footprint],
    earlier: &[String],
) -> Result<(Vec<Line>, String)> {
    let passed = printer.fresh("safe");
    let objects = footprints
        .chunk_by(|a, b| a.object == b.object && !a.has_rows() && !b.has_rows())
        .collect_vec();
    let pairs = (0..objects.len())
        .tuple_combinations()
        .filter(|&(a, b)| objects[a][0].may_clash(&objects[b][0]));
    let pairs: Vec<(usize, usize)> = pairs.take(MOST_PAIRS + 1).collect();
    let test = if pairs.len() > MOST_PAIRS || footprints.iter().any(Footprint::has_rows) {
        by_table(printer, &objects, &passed)?
    } else {
        by_pairs(printer, &objects, &pairs, &passed)?
    };
    let mut setup = vec![Line::Declare(format!("int {passed} = 0;"))];
    setup.extend(Line::scoped(Line::guarded(earlier, test)));
    Ok((setup, passed))
}

fn by_pairs(
    printer: &Printer,
    objects: &[&[Footprint]],
    pairs: &[(usize, usize)],
    passed: &str,
) -> Result<Vec<Line>> {
    let names = objects
        .iter()
        .map(|object| printer.fresh(&format!("{} span", object[0].name())))
        .collect_vec();
    let (mut statements, mut passes) = (Vec::new(), Passes::new(printer));
    for at in pairs.iter().flat_map(|&(a, b)| [a, b]).sorted().dedup() {
        let (ty, span) = (
            printer.require("pl_span"),
            joined(printer, objects[at], &mut passes, &mut statements)?,
        );
        statements.push(Line::Declare(format!("const {ty} {} = {span};", names[at])));
    }
    let apart = printer.require("pl_apart");
    let tests =
        pairs.iter().map(|&(a, b)| format!("{apart}({}, {})", names[a], names[b])).collect_vec();
    let lines = tests.chunks(2).map(|tests| tests.join(" && ")).join(" &&\n    ");
    statements.push(Line::Plain(format!("{passed} = {lines};")));
    Ok(statements)
}

fn by_table(printer: &Printer, objects: &[&[Footprint]], passed: &str) -> Result<Vec<Line>> {
    let (table, count, entry) =
        (printer.fresh("uses"), printer.fresh("count"), printer.require("pl_use"));
    let add = |span: String, written: bool| {
        Line::Plain(format!("{table}[{count}++] = ({entry}){{{span}, {}}};", u8::from(written)))
    };
    let (mut room, mut filling) =
        (Index::default(), vec![Line::Declare(format!("{} {count} = 0;", printer.int()))]);
    let mut passes = Passes::new(printer);
    for &object in objects {
        let footprint = &object[0];
        if !footprint.has_rows() {
            let span = joined(printer, object, &mut passes, &mut filling)?;
            filling.push(add(span, footprint.written));
            room = room.offset(1);
            continue;
        }
        let (loops, rows) = each_point(printer, &footprint.rows, &|row| {
            let Some((Indices { array, pass: Pass::Counts(excess), .. }, stride)) =
                &footprint.indices
            else {
                return Ok(vec![add(span(printer, footprint, row, None)?, footprint.written)]);
            };
            let bound = format!("({}){}", printer.int(), printer.home_element(*array, row)?);
            let ends = up_to(term(bound), *excess);
            let runs = format!("{} >= 0", printer.index(&ends[1]));
            let ends = Some(ends.map(|end| printer.indexer.strided(&end, stride)));
            let entry = add(span(printer, footprint, row, ends)?, footprint.written);
            Ok(Line::guarded(&[runs], vec![entry]))
        })?;
        filling.extend(loops);
        room = room.plus(1, &rows);
    }
    filling.push(Line::Plain(format!(
        "{passed} = {}({table}, {count});",
        printer.require("pl_all_apart")
    )));
    if let Some(room) = room.as_number().filter(|&room| room <= 512) {
        filling.insert(0, Line::Declare(format!("{entry} {table}[{}];", 2 * room)));
        return Ok(filling);
    }
    let (allocate, int) = (printer.require("pl_allocate"), printer.int());
    filling.push(printer.release(&table));
    let bytes = format!("2 * ({int})sizeof({entry}) * {}", printer.operand(&room));
    let declaration =
        Line::Declare(format!("{entry} *const {table} = ({entry} *){allocate}({bytes});"));
    Ok(vec![declaration, Line::If(table.clone(), filling, Vec::new())])
}

/// The span of all the footprints of one pointer or variable. It is empty if none is touched.
/// What must run first is added to `before`.
fn joined(
    printer: &Printer,
    footprints: &[Footprint],
    passes: &mut Passes,
    before: &mut Vec<Line>,
) -> Result<String> {
    let mut spans = Vec::new();
    for footprint in footprints {
        let reached = footprint.rows.params().gist(&printer.scop.context);
        let (mut reached, mut scanned) = (printer.conditions(&reached)?, None);
        if let Some((indices, stride)) = &footprint.indices {
            let [least, greatest] = passes.ends(indices, before)?;
            // All runs may be empty.
            reached.extend(
                (indices.pass != Pass::Values)
                    .then(|| format!("{} <= {}", printer.index(&least), printer.index(&greatest))),
            );
            scanned = Some([least, greatest].map(|end| printer.indexer.strided(&end, stride)));
        }
        let span = span(printer, footprint, &[], scanned)?;
        spans.push(match reached.as_slice() {
            [] => span,
            reached => {
                format!(
                    "{} ? {span} : ({}){{0, 0}}",
                    reached.join(" && "),
                    printer.require("pl_span")
                )
            }
        });
    }
    Ok(spans
        .into_iter()
        .reduce(|a, b| format!("{}({a}, {b})", printer.require("pl_join")))
        .unwrap_or_default())
}

/// The span of a footprint in the row that the counters name, if that is touched.
fn span(
    printer: &Printer,
    footprint: &Footprint,
    counters: &[Index],
    indices: Option<[Index; 2]>,
) -> Result<String> {
    let base = footprint.base_at(&counters.iter().map(|it| printer.index(it)).collect_vec());
    let (elements, address) = (printer.require("pl_elements"), printer.require("pl_address"));
    let Some(terms) = &footprint.elements else {
        return Ok(format!("{elements}(({address})&{base}, sizeof {base}, 0, 0)"));
    };
    let indices = indices.unwrap_or_default();
    let end = |greatest| -> Result<Index> {
        terms.iter().try_fold(indices[usize::from(greatest)].clone(), |sum, term: &Term| {
            let number = extreme(printer, term, greatest, &printer.scop.context)?;
            Ok(sum.plus(1, &printer.indexer.strided(&number, &term.stride)))
        })
    };
    Ok(format!(
        "{elements}(({address}){base}, sizeof *{base}, {}, {})",
        printer.index(&end(false)?),
        printer.index(&end(true)?)
    ))
}
