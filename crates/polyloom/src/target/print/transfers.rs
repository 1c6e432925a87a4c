//! Block copies as calls of the user's hooks.

use super::lines::Line;
use super::printer::{Printer, term};
use super::value::Values;
use crate::loops::{Address, Block, Index, Transfer};
use crate::model::scop::{Home, Lvalue, Stride};
use crate::plan::staging::Direction;
use itertools::Itertools;
use polyloom_isl::{Error, Result};

/// The hooks of a user who has defined none. They stand in the region, so that the user's own may
/// come anywhere before it.
pub fn default_hooks(printer: &Printer) -> Vec<Line> {
    let start = format!("#define POLYLOOM_DMA_START {}", printer.require("PL_COPY"));
    let lines = [
        "#ifndef POLYLOOM_DMA_START",
        &start,
        "#define POLYLOOM_DMA_WAIT(pl_tag) (void)0",
        "#endif",
    ];
    lines.map(|line| Line::Directive(line.into())).into()
}

pub fn line(values: &Values, Transfer { direction, block }: &Transfer) -> Result<Line> {
    let (printer, tag) = (&values.printer, *direction as u8);
    let Some(block @ Block { array, storage, first, cell, .. }) = block else {
        return Ok(Line::Plain(format!("{}({tag});", printer.require("PL_WAIT"))));
    };
    let own = &values.storages[storage.0];
    let size = term(format!("(long)sizeof({})", printer.type_name(&own.element)?));
    let (coordinates, suffix) = (cell.clone(), Default::default());
    let address =
        Address { array: *array, storage: Some(*storage), coordinates, spans_rows: false, suffix };
    let mut ends = [values.element(&address)?, printer.home_element(*array, first)?];
    if *direction == Direction::Drain {
        ends.reverse();
    }
    let ([to, from], [rows, columns]) = (ends, block.lengths());
    let home = printer.scop.array(*array);
    let length = own.extents.last().cloned().unwrap_or_default();
    // Whole rows that follow each other, as the channels of pixels do, are one row.
    let is_dense = columns == length
        && home.home.iter().flat_map(Home::brackets).all(|it| it.last() == Some(&Stride::ONE))
        && home.rank > 1
        && home.stride(home.rank - 2).map(i128::from) == length.as_number();
    if rows.as_number() == Some(1) || !home.has_pitch() || is_dense {
        let cells = if home.has_pitch() { rows.times(&columns) } else { columns };
        let (start, bytes) = (printer.require("PL_START_ROW"), printer.index(&cells.times(&size)));
        return Ok(Line::Plain(format!("{start}({tag}, &{to}, &{from}, {bytes});")));
    }
    let mut pitches = [length.times(&size), home_pitch(printer, block, &size)?];
    if *direction == Direction::Drain {
        pitches.reverse();
    }
    let sizes = [rows, columns.times(&size)]
        .into_iter()
        .chain(pitches)
        .map(|it| printer.index(&it))
        .join(", ");
    Ok(Line::Plain(format!("{}({tag}, &{to}, &{from}, {sizes});", printer.require("PL_START"))))
}

/// The bytes from one row of the array's home to the next. An element takes `size`.
fn home_pitch(printer: &Printer, block: &Block, size: &Index) -> Result<Index> {
    let lost = || Error::Failed("a copy of several rows has no pitch".into());
    let home = printer.scop.array(block.array).home.as_ref().ok_or_else(lost)?;
    if let Some([.., row, _]) = home.last_brackets() {
        return Ok(printer.indexer.strided(size, row));
    }
    let (_, steps) = home.element.steps.split_last().ok_or_else(lost)?;
    let stride = steps.last().and_then(|it| it.as_brackets()?.last()).ok_or_else(lost)?;
    let row = Lvalue { variable: home.element.variable.clone(), steps: steps.to_vec() };
    let row = term(format!("(long)sizeof({})", printer.filled(&row, &block.first)));
    Ok(printer.indexer.strided(&row, stride))
}
