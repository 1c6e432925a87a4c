//! Declarations of storage, and the one heap block that holds a region's large buffers.

use super::lines::Line;
use super::printer::{Printer, term};
use crate::loops::{Index, Placement, Storage, VectorType};
use crate::target::tuning::CACHE_LINE_BYTES;
use itertools::Itertools;
use polyloom_isl::Result;

/// Arrays this small are cleared, which costs nothing and spares a warning about unset elements.
const CLEARED_BYTES: i128 = 128;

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
        Placement::Static(specifiers) => {
            format!("static {} {};", specifiers.iter().chain([&element]).join(" "), array())
        }
        Placement::Scratchpad(start) => {
            let (place, size) = (printer.require("PL_ON_CHIP"), bytes.unwrap_or(0));
            format!("{element} *const {name} = {place}({element}, {size}, {start});")
        }
        Placement::Stack if is_small(cells()) => format!("{element} {} = {{0}};", array()),
        Placement::Stack => format!("{element} {};", array()),
        Placement::Heap { part, per_thread, .. } => {
            let thread = if *per_thread { printer.require("PL_THREAD") } else { "0".into() };
            let start = printer.require("pl_start");
            format!("{element} *const {name} = ({element} *){start}({block}, {part}, {thread});")
        }
    }))
}

pub fn vector_type(printer: &Printer, vector: &VectorType) -> Result<Line> {
    let (VectorType { name, lanes, .. }, element) = (vector, printer.type_name(&vector.element)?);
    let size = format!("__vector_size__({lanes} * sizeof({element}))");
    let traits = format!("__aligned__(sizeof({element})), __unused__");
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
        let per_line =
            storage.element.bytes().map_or(1, |bytes| (CACHE_LINE_BYTES as u64 / bytes).max(1));
        for (at, (length, extent)) in lengths.iter().zip(&storage.extents).enumerate() {
            let value = match storage.is_row(at) {
                _ if length == extent => continue,
                true => printer.call("pl_pitch", extent, &Index::number(per_line.into())),
                false => printer.index(extent),
            };
            lines.push(printer.constant(&printer.index(length), value));
        }
        let cells = lengths.iter().cloned().reduce(|a, b| term(printer.call("pl_times", &a, &b)));
        let cells = printer.index(&cells.unwrap_or(Index::number(1)));
        let threads = if *per_thread { printer.require("PL_THREADS") } else { "1".into() };
        // The part of a gang is not used where the compiler lacks its vectors.
        let [spare, ty, reserve] =
            ["PL_SPARE", "pl_part", "pl_reserve"].map(|it| printer.require(it));
        let element = printer.type_name(&storage.element)?;
        lines.push(Line::Declare(format!(
            "{spare} const {ty} {part} = {reserve}(&{total}, {cells}, sizeof({element}), {threads});"
        )));
    }
    Ok((!lines.is_empty()).then(|| {
        let allocate = printer.require("pl_allocate");
        lines.insert(0, Line::Declare(format!("{} {total} = 0;", printer.int())));
        lines.push(Line::Declare(format!("char *const {block} = (char *){allocate}({total});")));
        lines
    }))
}
