//! The team of threads that a region leads, which the rest of the program must not notice.
//!
//! One parallel construct before the loops gives the workers the caller's floating-point modes, and
//! one after them collects their flags. OpenMP keeps the same threads in between as long as teams
//! are neither nested nor dynamic. Where that or anything else fails, the team is the caller alone.

use super::lines::Line;
use super::printer::Printer;
use super::threads;
use crate::ir::region::{Region, Storage};
use crate::ir::tree::ExprKind;
use crate::ir::types::{Type, TypeKind};
use crate::model::scop::{Scop, Work};
use crate::model::writes::Writes;
use crate::plan::{LoopKind, Node};
use itertools::Itertools;
use polyloom_isl::Result;

/// Any worker has room for frames of this size: the smallest usual stack, musl's, has 128 KB.
const SMALL_FRAME_BYTES: u64 = 64 << 10;

pub struct Team<'a> {
    printer: &'a Printer<'a>,
    name: String,
    /// Holds where some loop has enough work for threads.
    is_worthwhile: String,
}

impl<'a> Team<'a> {
    /// `None` if the plan has no threads.
    pub fn new(printer: &'a Printer<'a>, root: &Node) -> Result<Option<Team<'a>>> {
        let mut tests = Vec::new();
        add_tests(printer, root, &mut tests)?;
        let tests: Option<Vec<String>> = tests.into_iter().collect();
        let is_worthwhile = tests.map_or("1".into(), |all| all.iter().unique().join(" || "));
        Ok(root.has_threads().then(|| Team { printer, name: printer.fresh("team"), is_worthwhile }))
    }

    /// The variable that `errno` is set from when the team ends.
    pub fn errno(&self) -> String {
        format!("{}.{}", self.name, self.printer.require("pl_errno"))
    }

    /// Runs `code` with the team, or not at all if the original loops are to run.
    pub fn around(self, code: Vec<Line>) -> Vec<Line> {
        let Team { printer, name, is_worthwhile } = self;
        let [raised, end] = ["pl_raised", "pl_end_team"].map(|it| printer.require(it));
        let mut opening = vec![Line::Declare(format!("unsigned long {raised} = 0;"))];
        if !has_small_frames(printer.scop) {
            opening
                .push(Line::Plain(format!("{}(&{name});", printer.require("pl_compare_stacks"))));
        }
        let code =
            [opening, code, vec![Line::Plain(format!("{end}(&{name}, {raised});"))]].concat();
        let had_threads =
            u8::from(printer.scop.region.shared_loops.iter().any(|it| it.is_threaded));
        let start = format!(
            "{}(&{name}, {is_worthwhile}, {had_threads})",
            printer.require("pl_start_team")
        );
        let declaration = format!("{} {name};", printer.require("pl_team"));
        vec![Line::Declare(declaration), Line::If(start, code, Vec::new())]
    }
}

/// Adds each threaded loop's test of its work, or `None` for one that has no test.
fn add_tests(printer: &Printer, node: &Node, tests: &mut Vec<Option<String>>) -> Result<()> {
    match node {
        Node::Loop(LoopKind::Parallel(it), _) => {
            tests.push(threads::reaches(printer, &it.work, it.minimum_work)?);
        }
        Node::Loop(LoopKind::Strips { .. }, _) => tests.push(None),
        _ => node.children().iter().try_for_each(|child| add_tests(printer, child, tests))?,
    }
    Ok(())
}

/// Whether the variables of the statements and of the helpers are known to fit any worker's stack.
fn has_small_frames(scop: &Scop) -> bool {
    let region: &Region = &scop.region;
    let code = scop.statements.iter().filter_map(|statement| match &statement.work {
        Work::Source(body) => Some(&body.code),
        Work::WriteBack(_) => None,
    });
    let own = Writes::of(code).declared.into_iter().map(|id| region.symbol(id));
    let locals = own.chain(region.symbols.iter().filter(|it| it.storage == Storage::Helper));
    let mut sizes = locals.map(|symbol| bytes(&symbol.ty));
    let total = sizes.try_fold(0u64, |total, size| total.checked_add(size?));
    total.is_some_and(|total| total <= SMALL_FRAME_BYTES)
}

fn bytes(ty: &Type) -> Option<u64> {
    match &ty.kind {
        TypeKind::Array(element, length) => match length.as_deref()?.kind {
            ExprKind::Integer(value, _) | ExprKind::Macro { value, overridable: false, .. } => {
                bytes(element)?.checked_mul(value.try_into().ok()?)
            }
            _ => None,
        },
        TypeKind::Pointer(_) => Some(8),
        _ => ty.bytes(),
    }
}
