//! The team of threads that a region leads, which the rest of the program must not notice.
//!
//! One parallel construct before the loops gives the workers the caller's floating-point modes, and
//! one after them collects their flags. OpenMP keeps the same threads in between as long as teams
//! are neither nested nor dynamic. Where that or anything else fails, the team is the caller alone.
//! So a team has one size for the whole region.

use super::lines::Line;
use super::printer::Printer;
use super::shares;
use crate::ir::region::{self, Region};
use crate::ir::tree::ExprKind;
use crate::ir::types::{Type, TypeKind};
use crate::loops::{Kind, Loops, Partial, Stmt, Storage};
use crate::model::scop::{Scop, Work};
use crate::model::writes::Writes;
use polyloom_isl::Result;

/// Any worker has room for frames of this size: the smallest usual stack, musl's, has 128 KB.
const SMALL_FRAME_BYTES: u64 = 64 << 10;

pub struct Team<'a> {
    printer: &'a Printer<'a>,
    name: String,
    /// Each loop's iterations, and the threads that its work repays.
    shares: Vec<(String, String)>,
    is_fixed: bool,
}

impl<'a> Team<'a> {
    /// `None` if the plan has no threads.
    pub fn new(printer: &'a Printer<'a>, loops: &Loops) -> Result<Option<Team<'a>>> {
        let shares = shares::each(printer, loops)?;
        let is_fixed = rounds_by_shares(&loops.body, &loops.storages);
        let has_threads = !shares.is_empty();
        Ok(has_threads.then(|| Team { printer, name: printer.fresh("team"), shares, is_fixed }))
    }

    /// The variable that `errno` is set from when the team ends.
    pub fn errno(&self) -> String {
        format!("{}.{}", self.name, self.printer.require("pl_errno"))
    }

    /// Runs `code` with the team, or not at all if the original loops are to run.
    pub fn around(self, code: Vec<Line>) -> Vec<Line> {
        let Team { printer, name, shares, is_fixed } = self;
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
        let [ty, ask, start] = ["pl_team", "pl_ask", "pl_start_team"].map(|it| printer.require(it));
        let declaration = Line::Declare(format!("{ty} {name} = {{0}};"));
        let ask = |(most, repaid)| Line::Plain(format!("{ask}(&{name}, {most}, {repaid});"));
        let shares = shares.into_iter().map(ask);
        let start = format!("{start}(&{name}, {had_threads}, {})", u8::from(is_fixed));
        [declaration].into_iter().chain(shares).chain([Line::If(start, code, Vec::new())]).collect()
    }
}

/// Whether results depend on the number of threads.
fn rounds_by_shares(body: &[Stmt], storages: &[Storage]) -> bool {
    let rounds = |partial: &Partial| storages[partial.part.0].element.as_integer().is_none();
    let shares_total = |stmt: &Stmt| matches!(&stmt.kind, Kind::For(it) if it.shared_levels > 0 && it.partials.iter().any(rounds));
    body.iter().any(|stmt| stmt.any(&shares_total))
}

/// Whether the variables of the statements and of the helpers are known to fit any worker's stack.
fn has_small_frames(scop: &Scop) -> bool {
    let region: &Region = &scop.region;
    let code = scop.statements.iter().filter_map(|statement| match &statement.work {
        Work::Source(body) => Some(&body.code),
        Work::WriteBack(_) => None,
    });
    let own = Writes::of(code).declared.into_iter().map(|id| region.symbol(id));
    let locals =
        own.chain(region.symbols.iter().filter(|it| it.storage == region::Storage::Helper));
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
