//! Names for loop counters: the user's iterator where the loop scans one.

use super::actions::{Action, Run};
use super::c;
use super::printer::Printer;
use super::source::{Binding, Replacements, Source};
use crate::ir::region::Storage;
use crate::ir::tree::Expr;
use crate::model::scop::{Scop, Statement, Step, Subscript, Work};
use polyloom_isl::{Dim, Result};
use std::collections::BTreeSet;

pub struct CounterNames {
    /// Names that the region declares and that no printed statement uses, so they can be reused.
    reusable: BTreeSet<String>,
}

impl CounterNames {
    pub fn new(scop: &Scop) -> Result<CounterNames> {
        let mut code = c::Listing::default();
        for statement in &scop.statements {
            let Work::Source(body) = &statement.work else { continue };
            for spelled in [false, true] {
                let source =
                    Source { region: &scop.region, replacements: &Hidden(statement), spelled };
                code.lay_out(&source.statement(&body.code)?, 0);
            }
        }
        let mut text = code.lines;
        for array in &scop.arrays {
            let steps = array.home.iter().flat_map(|home| &home.steps);
            text.extend(steps.filter_map(|step| {
                if let Step::Text(text) = step { Some(text.clone()) } else { None }
            }));
            text.extend(array.element.specifier());
        }
        let symbols = scop.region.symbols.iter().filter(|symbol| symbol.storage != Storage::Helper);
        let (inner, outer): (Vec<_>, Vec<_>) =
            symbols.partition(|symbol| symbol.storage == Storage::Region);
        let mut used: BTreeSet<&str> = text.iter().flat_map(|line| c::words(line)).collect();
        used.extend(outer.iter().map(|symbol| symbol.name.as_str()));
        let reusable = inner
            .into_iter()
            .map(|symbol| &symbol.name)
            .filter(|name| !used.contains(name.as_str()));
        Ok(CounterNames { reusable: reusable.cloned().collect() })
    }

    /// A name for the counter at `depth` of the loop around `actions`, and whether the iterator that
    /// it is named after falls as it rises.
    pub fn choose(&self, printer: &Printer, actions: &[&Action], depth: usize) -> (String, bool) {
        let runs = actions.iter().filter_map(|action| Some((*action, action.job.as_run()?)));
        let deepest = runs.rev().max_by_key(|(_, run)| run.statement.depth());
        let name = match deepest.and_then(|(action, run)| scanned(action, run, depth)) {
            Some(name) if self.reusable.contains(&name) && !printer.is_counter(&name) => name,
            hint => {
                printer.unused(hint.as_deref().unwrap_or("at"), &|name| printer.is_counter(name))
            }
        };
        (
            name,
            deepest.is_some_and(|(_, run)| slope(run, depth).is_some_and(|(_, slope)| slope < 0)),
        )
    }
}

/// The first iterator that the counter at `depth` moves, and by how much.
fn slope(run: &Run, depth: usize) -> Option<(usize, i64)> {
    let pieces = run.instance.pieces().ok()?;
    let iterators = pieces.first()?.1.outputs().ok()?;
    let at = iterators.iter().position(|it| it.involves_dims(Dim::In, depth, 1) == Ok(true))?;
    Some((at, *iterators[at].coefficients().ok()?.inputs.get(depth)?))
}

/// The iterator that the counter at `depth` moves, or whose tiles it counts.
fn scanned(action: &Action, run: &Run, depth: usize) -> Option<String> {
    let moved_by =
        |counter| Some(run.statement.loops.get(slope(run, counter)?.0)?.iterator.clone());
    moved_by(depth).or_else(|| {
        let time = action.times.last()?.compute_divs();
        let constraints = time.basic_sets().ok()?.first()?.constraints().ok()?;
        let rows =
            constraints.iter().filter_map(|constraint| constraint.expression().coefficients().ok());
        let tiling = rows.filter(|row| row.inputs[depth].abs() > 1);
        let inner = tiling
            .filter_map(|row| (depth + 1..row.inputs.len()).rfind(|&at| row.inputs[at] != 0))
            .max()?;
        Some(format!("{}_tile", moved_by(inner)?))
    })
}

/// Leaves out the nodes that the emitter prints from the model.
struct Hidden<'s>(&'s Statement);

impl Replacements for Hidden<'_> {
    fn replaces(&self, node: &Expr) -> bool {
        let node = node.id;
        let is_affine = |subscript: &Subscript| matches!(subscript, Subscript::Affine(_));
        let mut accesses = self.0.accesses.iter();
        accesses.any(|access| access.node == Some(node) && access.subscripts.iter().all(is_affine))
            || matches!(&self.0.work, Work::Source(body) if body.values.iter().any(|(id, _)| *id == node))
    }

    fn text(&self, _: &Source, node: &Expr) -> Result<(String, Binding)> {
        Ok((node.ty.specifier().unwrap_or_default(), Binding::Postfix))
    }
}
