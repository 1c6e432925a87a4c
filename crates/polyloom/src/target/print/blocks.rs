//! The blocks that a region's own statements allocate, for the new code that touches them or hands
//! them on.

use super::lines::{self, Line};
use super::printer::Printer;
use crate::ir::region::{Block, Source};
use itertools::Itertools;

/// Those that `code` needs.
pub fn needed<'a>(printer: &Printer<'a>, code: &[Line]) -> Vec<&'a Block> {
    let all = printer.scop.region.heap.blocks.iter();
    all.filter(|it| it.outlives || lines::mentions(code, &it.name)).collect()
}

/// `code`, which runs if the `blocks` can be had. It sets `done` when it has, if it may fail to.
pub fn around(
    printer: &Printer,
    blocks: &[&Block],
    code: Vec<Line>,
    done: Option<&str>,
) -> Vec<Line> {
    let afterwards = printer.scop.region.heap.afterwards.iter().cloned().map(Line::Plain).collect();
    let Some(done) = done else { return [code, afterwards].concat() };
    let (mut all, mut undone) = (Vec::new(), Vec::new());
    if blocks.is_empty() {
        all = code;
    } else {
        let [errno, library] = ["PL_ERRNO", "PL_LIBC"].map(|it| printer.require(it));
        let saved = printer.fresh("errno_before");
        all.push(Line::Declare(format!("const int {saved} = {errno};")));
        for Block { declaration, source, .. } in blocks {
            let value = match source {
                Source::Call(allocator, sizes) => format!("{library}({allocator})({sizes})"),
                Source::After(header) => format!("{header} ? (void *)({header} + 1) : 0"),
            };
            all.push(Line::Declare(format!("{declaration} = {value};")));
        }
        all.push(Line::Plain(format!("{errno} = {saved};")));
        all.push(Line::If(blocks.iter().map(|it| &it.name).join(" && "), code, Vec::new()));
    }
    for block in blocks.iter().filter(|it| matches!(it.source, Source::Call(..))) {
        (if block.outlives { &mut undone } else { &mut all }).push(printer.release(&block.name));
    }
    all.extend(Line::guarded(&[done.into()], afterwards));
    all.extend(Line::guarded(&[format!("!{done}")], undone));
    all
}
