//! The test that footprints do not overlap, on the ranges of addresses that hold them.
//!
//! Addresses are computed as unsigned integers, so a footprint that leaves its array is harmless.

use super::extreme;
use super::passes::Passes;
use super::points::each_point;
use crate::loops::Definition;
use crate::loops::Index;
use crate::model::assumptions::{Footprint, Pass, Term};
use crate::target::prelude;
use crate::target::print::lines::Line;
use crate::target::print::printer::Printer;
use itertools::Itertools;
use polyloom_isl::Result;

/// Up to this many pairs are compared one by one; more go through a table.
const MOST_PAIRS: usize = 15;

static ADDRESS: Definition = Definition {
    name: "pl_address",
    needs: &[],
    text: "#ifdef __UINTPTR_TYPE__
typedef __UINTPTR_TYPE__ pl_address;
#else
#include <stdint.h>
typedef uintptr_t pl_address;
#endif",
};

static SPAN: Definition = Definition {
    name: "pl_span",
    needs: &[&ADDRESS],
    text: "typedef struct { pl_address pl_from, pl_to; } pl_span;",
};

static ELEMENTS: Definition = Definition {
    name: "pl_elements",
    needs: &[&SPAN, &prelude::INT],
    text: "/* The bytes of the elements from first to last. */
static inline pl_span pl_elements(pl_address pl_base, pl_address pl_size, pl_int pl_first, pl_int pl_last) {
  pl_span pl_s = {pl_base + pl_size * (pl_address)pl_first, pl_base + pl_size * ((pl_address)pl_last + 1)};
  return pl_s;
}",
};

static JOIN: Definition = Definition {
    name: "pl_join",
    needs: &[&SPAN],
    text: "static inline pl_span pl_join(pl_span pl_a, pl_span pl_b) {
  if (pl_a.pl_to < pl_a.pl_from) return pl_a;
  if (!pl_a.pl_to || pl_b.pl_to < pl_b.pl_from) return pl_b;
  if (pl_b.pl_to && pl_b.pl_from < pl_a.pl_from) pl_a.pl_from = pl_b.pl_from;
  if (pl_b.pl_to > pl_a.pl_to) pl_a.pl_to = pl_b.pl_to;
  return pl_a;
}",
};

static APART: Definition = Definition {
    name: "pl_apart",
    needs: &[&SPAN],
    text: "/* A span that wraps around the end of memory counts as meeting all others. */
static inline int pl_apart(pl_span pl_a, pl_span pl_b) {
  return pl_a.pl_from <= pl_a.pl_to && pl_b.pl_from <= pl_b.pl_to &&
         (pl_a.pl_to <= pl_b.pl_from || pl_b.pl_to <= pl_a.pl_from);
}",
};

static USE: Definition = Definition {
    name: "pl_use",
    needs: &[&SPAN],
    text: "typedef struct { pl_span pl_s; int pl_written; } pl_use;",
};

static ALL_APART: Definition = Definition {
    name: "pl_all_apart",
    needs: &[&USE, &prelude::INT],
    text: "/* Whether no written span meets another. The table has room for twice its n entries. It is
   sorted by merging its ascending runs, so rows that lie in order cost linear time. */
static inline int pl_all_apart(pl_use *pl_a, pl_int pl_n) {
  pl_use *pl_b = pl_a + pl_n, *pl_c;
  pl_int pl_runs, pl_i, pl_j, pl_k, pl_mid, pl_end;
  pl_address pl_any = 0, pl_changed = 0;
  do {
    for (pl_runs = pl_k = 0; pl_k < pl_n; pl_runs++) {
      pl_mid = pl_k + 1;
      while (pl_mid < pl_n && pl_a[pl_mid - 1].pl_s.pl_from <= pl_a[pl_mid].pl_s.pl_from) pl_mid++;
      pl_end = pl_mid + (pl_mid < pl_n);
      while (pl_end < pl_n && pl_a[pl_end - 1].pl_s.pl_from <= pl_a[pl_end].pl_s.pl_from) pl_end++;
      for (pl_i = pl_k, pl_j = pl_mid; pl_k < pl_end; pl_k++) {
        int pl_left = pl_j == pl_end || (pl_i < pl_mid && pl_a[pl_i].pl_s.pl_from <= pl_a[pl_j].pl_s.pl_from);
        pl_b[pl_k] = pl_a[pl_left ? pl_i++ : pl_j++];
      }
    }
    pl_c = pl_a, pl_a = pl_b, pl_b = pl_c;
  } while (pl_runs > 1);
  for (pl_k = 0; pl_k < pl_n; pl_k++) {
    pl_span pl_s = pl_a[pl_k].pl_s;
    if (pl_s.pl_to < pl_s.pl_from || pl_s.pl_from < (pl_a[pl_k].pl_written ? pl_any : pl_changed)) return 0;
    if (pl_s.pl_to > pl_any) pl_any = pl_s.pl_to;
    if (pl_a[pl_k].pl_written) pl_changed = pl_s.pl_to;
  }
  return 1;
}",
};

/// Statements, and a variable that they set to whether the `earlier` conditions hold and the
/// footprints are apart. The footprints are computed only if those conditions hold.
pub fn all_apart(
    printer: &Printer,
    footprints: &[Footprint],
    earlier: &[String],
) -> Result<(Vec<Line>, String)> {
    let passed = printer.fresh("safe");
    let owners = footprints
        .chunk_by(|a, b| a.owner == b.owner && !a.has_rows() && !b.has_rows())
        .collect_vec();
    let pairs = (0..owners.len())
        .tuple_combinations()
        .filter(|&(a, b)| owners[a][0].may_clash(&owners[b][0]));
    let pairs: Vec<(usize, usize)> = pairs.take(MOST_PAIRS + 1).collect();
    let test = if pairs.len() > MOST_PAIRS || footprints.iter().any(Footprint::has_rows) {
        by_table(printer, &owners, &passed)?
    } else {
        by_pairs(printer, &owners, &pairs, &passed)?
    };
    let mut setup = vec![Line::Declare(format!("int {passed} = 0;"))];
    setup.extend(Line::scoped(Line::guarded(earlier, test)));
    Ok((setup, passed))
}

fn by_pairs(
    printer: &Printer,
    owners: &[&[Footprint]],
    pairs: &[(usize, usize)],
    passed: &str,
) -> Result<Vec<Line>> {
    let names = owners
        .iter()
        .map(|owner| printer.fresh(&format!("{} span", owner[0].name())))
        .collect_vec();
    let (mut statements, mut passes) = (Vec::new(), Passes::new(printer));
    for at in pairs.iter().flat_map(|&(a, b)| [a, b]).sorted().dedup() {
        let (ty, span) =
            (printer.require(&SPAN), joined(printer, owners[at], &mut passes, &mut statements)?);
        statements.push(Line::Declare(format!("const {ty} {} = {span};", names[at])));
    }
    let apart = printer.require(&APART);
    let tests =
        pairs.iter().map(|&(a, b)| format!("{apart}({}, {})", names[a], names[b])).collect_vec();
    let lines = tests.chunks(2).map(|tests| tests.join(" && ")).join(" &&\n    ");
    statements.push(Line::Plain(format!("{passed} = {lines};")));
    Ok(statements)
}

fn by_table(printer: &Printer, owners: &[&[Footprint]], passed: &str) -> Result<Vec<Line>> {
    let (table, count, entry) =
        (printer.fresh("uses"), printer.fresh("count"), printer.require(&USE));
    let add = |span: String, written: bool| {
        Line::Plain(format!("{table}[{count}++] = ({entry}){{{span}, {}}};", u8::from(written)))
    };
    let (mut room, mut filling) =
        (Index::default(), vec![Line::Declare(format!("{} {count} = 0;", printer.int()))]);
    let mut passes = Passes::new(printer);
    for &owner in owners {
        let footprint = &owner[0];
        if !footprint.has_rows() {
            let span = joined(printer, owner, &mut passes, &mut filling)?;
            filling.push(add(span, footprint.written));
            room = room.offset(1);
            continue;
        }
        let (loops, rows) = each_point(printer, &footprint.rows, &|row| {
            Ok(vec![add(span(printer, footprint, row, None)?, footprint.written)])
        })?;
        filling.extend(loops);
        room = room.plus(1, &rows);
    }
    filling.push(Line::Plain(format!(
        "{passed} = {}({table}, {count});",
        printer.require(&ALL_APART)
    )));
    if let Some(room) = room.as_number().filter(|&room| room <= 512) {
        filling.insert(0, Line::Declare(format!("{entry} {table}[{}];", 2 * room)));
        return Ok(filling);
    }
    let (allocate, int) = (printer.require(&prelude::ALLOCATE), printer.int());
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
                format!("{} ? {span} : ({}){{0, 0}}", reached.join(" && "), printer.require(&SPAN))
            }
        });
    }
    Ok(spans
        .into_iter()
        .reduce(|a, b| format!("{}({a}, {b})", printer.require(&JOIN)))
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
    let (elements, address) = (printer.require(&ELEMENTS), printer.require(&ADDRESS));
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
