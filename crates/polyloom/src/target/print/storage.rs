//! Declarations of storage, and the one heap block that holds a region's large buffers.

use super::lines::Line;
use super::printer::{Printer, term};
use super::threads::{THREAD, THREADS};
use crate::loops::{Definition, Index, Placement, Storage, VectorType};
use crate::target::prelude::{self, INT};
use itertools::Itertools;
use polyloom_isl::Result;

/// Arrays this small are cleared, which costs nothing and spares a warning about unset elements.
const CLEARED_BYTES: i128 = 128;

const CACHE_LINE: u64 = 64;

static TIMES: Definition = Definition {
    name: "pl_times",
    needs: &[&INT],
    text: "/* A product of positive sizes, held at 2^46: more than can be allocated. */
static inline pl_int pl_times(pl_int pl_a, pl_int pl_b) {
  return pl_a > (1LL << 46) / pl_b ? 1LL << 46 : pl_a * pl_b;
}",
};

static PITCH: Definition = Definition {
    name: "pl_pitch",
    needs: &[&INT],
    text: "/* Rows start an odd number of cache lines apart, so that they share no cache set. */
static inline pl_int pl_pitch(pl_int pl_length, pl_int pl_per_line) {
  return ((pl_length + pl_per_line - 1) / pl_per_line | 1) * pl_per_line;
}",
};

static PART: Definition = Definition {
    name: "pl_part",
    needs: &[&INT],
    text: "typedef struct { pl_int pl_offset, pl_bytes; } pl_part;",
};

static RESERVE: Definition = Definition {
    name: "pl_reserve",
    needs: &[&PART, &TIMES],
    text: "/* Adds room for a buffer to the total, in whole cache lines and once for each thread. */
static inline pl_part pl_reserve(pl_int *pl_total, pl_int pl_cells, pl_int pl_size, pl_int pl_threads) {
  pl_part pl_p = {*pl_total, (pl_times(pl_cells, pl_size) + 63) / 64 * 64};
  *pl_total += pl_times(pl_p.pl_bytes, pl_threads);
  return pl_p;
}",
};

static START: Definition = Definition {
    name: "pl_start",
    needs: &[&PART],
    text: "static inline void *pl_start(char *pl_block, pl_part pl_p, pl_int pl_thread) {
#ifdef __UINTPTR_TYPE__
  pl_block += -(__UINTPTR_TYPE__)pl_block % 64;
#endif
  return pl_block + pl_p.pl_offset + pl_thread * pl_p.pl_bytes;
}",
};

/// `block` is the name of the heap block.
pub fn declaration(printer: &Printer, storage: &Storage, block: &str) -> Result<Line> {
    let Storage { name, extents, placement, .. } = storage;
    let (element, bytes) = (printer.type_name(&storage.element)?, storage.element.bytes());
    let cells =
        || storage.in_memory_order(extents).iter().fold(Index::number(1), |all, it| all.times(it));
    let is_small = |cells: Index| {
        cells
            .as_number()
            .zip(bytes)
            .is_some_and(|(cells, each)| cells * i128::from(each) <= CLEARED_BYTES)
    };
    let array = || format!("{name}[{}]", printer.index(&cells()));
    Ok(Line::Declare(match placement {
        _ if extents.is_empty() && bytes.is_some() => format!("{element} {name} = 0;"),
        _ if extents.is_empty() => format!("{element} {name} = {{0}};"),
        Placement::Vectors(vector) => format!("{} {} = {{{{0}}}};", vector.name, array()),
        Placement::Stack if is_small(cells()) => format!("{element} {} = {{0}};", array()),
        Placement::Stack => format!("{element} {};", array()),
        Placement::Heap { part, per_thread, .. } => {
            let thread = if *per_thread { printer.require(&THREAD) } else { "0".into() };
            let start = printer.require(&START);
            format!("{element} *const {name} = ({element} *){start}({block}, {part}, {thread});")
        }
    }))
}

pub fn vector_type(printer: &Printer, vector: &VectorType) -> Result<Line> {
    let (VectorType { name, lanes, .. }, element) = (vector, printer.type_name(&vector.element)?);
    let size = format!("__vector_size__({lanes} * sizeof({element}))");
    let traits = format!("__aligned__(sizeof({element})), __may_alias__, __unused__");
    Ok(Line::Declare(format!("typedef {element} {name} __attribute__(({size}, {traits}));")))
}

/// The lines that work out the size of the `block` and declare it. It is null if there is no room.
/// Absent if no storage is on the heap.
pub fn allocation(
    printer: &Printer,
    storages: &[Storage],
    block: &str,
) -> Result<Option<Vec<Line>>> {
    let (total, mut lines) = (printer.fresh("heap_bytes"), Vec::new());
    for storage in storages.iter().unique_by(|it| it.placement.part()) {
        let Placement::Heap { part, lengths, per_thread } = &storage.placement else { continue };
        let per_line = storage.element.bytes().map_or(1, |bytes| (CACHE_LINE / bytes).max(1));
        for (at, (length, extent)) in lengths.iter().zip(&storage.extents).enumerate() {
            let value = match storage.is_row(at) {
                _ if length == extent => continue,
                true => printer.call(&PITCH, extent, &Index::number(per_line.into())),
                false => printer.index(extent),
            };
            lines.push(printer.constant(&printer.index(length), value));
        }
        let cells = lengths.iter().cloned().reduce(|a, b| term(printer.call(&TIMES, &a, &b)));
        let cells = printer.index(&cells.unwrap_or(Index::number(1)));
        let threads = if *per_thread { printer.require(&THREADS) } else { "1".into() };
        let [ty, reserve] = [&PART, &RESERVE].map(|it| printer.require(it));
        let element = printer.type_name(&storage.element)?;
        lines.push(Line::Declare(format!(
            "const {ty} {part} = {reserve}(&{total}, {cells}, sizeof({element}), {threads});"
        )));
    }
    Ok((!lines.is_empty()).then(|| {
        let allocate = printer.require(&prelude::ALLOCATE);
        lines.insert(0, Line::Declare(format!("{} {total} = 0;", printer.int())));
        lines.push(Line::Declare(format!("char *const {block} = (char *){allocate}({total});")));
        lines
    }))
}
