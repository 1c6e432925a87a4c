//! Names for loop counters: the user's iterator where the loop scans one.

use super::actions::{Action, Execution};
use crate::ir::region::{Region, Storage};
use crate::ir::tree::{Callee, Expr, ExprKind, StmtKind};
use crate::ir::types::{Type, TypeKind};
use crate::loops::{Indexer, Name, words};
use crate::model::scop::{Scop, Statement, Work};
use polyloom_isl::Dim;
use std::collections::BTreeSet;

pub struct CounterNames<'s> {
    /// Names that the region declares and that no generated statement uses, so they can be reused.
    reusable: BTreeSet<&'s str>,
}

impl<'s> CounterNames<'s> {
    pub fn new(scop: &'s Scop) -> CounterNames<'s> {
        let mut used = UsedWords { region: &scop.region, words: BTreeSet::new() };
        scop.statements.iter().for_each(|statement| used.statement(statement));
        for array in &scop.arrays {
            array.home.iter().for_each(|home| used.text(&home.lvalue(|_| String::new())));
            used.ty(&array.element);
        }
        let symbols = scop.region.symbols.iter().filter(|symbol| symbol.storage != Storage::Helper);
        let (inner, outer): (Vec<_>, Vec<_>) =
            symbols.partition(|symbol| symbol.storage == Storage::Region);
        outer.iter().for_each(|symbol| used.text(&symbol.name));
        let names = inner.into_iter().map(|symbol| &*symbol.name);
        CounterNames { reusable: names.filter(|&name| !used.words.contains(name)).collect() }
    }

    /// A name for the counter at `depth` of the loop around `actions`, and whether the iterator that
    /// it is named after falls as it rises.
    pub fn choose(&self, indexer: &Indexer, actions: &[&Action], depth: usize) -> (Name, bool) {
        let runs = actions.iter().filter_map(|action| Some((*action, action.job.as_run()?)));
        let deepest = runs.rev().max_by_key(|(_, run)| run.statement.depth());
        let name = match deepest.and_then(|(action, run)| scanned(action, run, depth)) {
            Some(name) if self.reusable.contains(&*name) && !indexer.is_counter(&name) => {
                name.into()
            }
            hint => indexer.local(hint.as_deref().unwrap_or("at")),
        };
        let slope = deepest.and_then(|(_, run)| slope(run, depth));
        (name, slope.is_some_and(|(_, slope)| slope < 0))
    }
}

/// The first iterator that the counter at `depth` moves, and by how much.
fn slope(run: &Execution, depth: usize) -> Option<(usize, i64)> {
    let pieces = run.instance.pieces().ok()?;
    let iterators = pieces.first()?.1.outputs().ok()?;
    let at = iterators.iter().position(|it| it.involves_dims(Dim::In, depth, 1) == Ok(true))?;
    Some((at, *iterators[at].coefficients().ok()?.inputs.get(depth)?))
}

/// The iterator that the counter at `depth` moves, or whose tiles it counts.
fn scanned(action: &Action, run: &Execution, depth: usize) -> Option<String> {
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

/// The user's words that remain where iterators and affine accesses have been replaced.
struct UsedWords<'r> {
    region: &'r Region,
    words: BTreeSet<String>,
}

impl UsedWords<'_> {
    fn statement(&mut self, statement: &Statement) {
        let Work::Source(body) = &statement.work else { return };
        let affine = statement.accesses.iter().filter(|it| it.affine_subscripts().is_some());
        let replaced = affine.filter_map(|it| it.node).chain(body.values.iter().map(|it| it.0));
        let (replaced, mut inside) = (BTreeSet::from_iter(replaced), BTreeSet::new());
        body.code.walk(&mut |node| {
            if replaced.contains(&node.id) {
                self.ty(&node.ty);
                node.walk(&mut |part| inside.extend([part.id]));
            } else if !inside.contains(&node.id) {
                self.node(node, !node.any(&mut |part| replaced.contains(&part.id)));
            }
        });
        body.code.each_statement(&mut |stmt| {
            if let StmtKind::Declare(symbol, _) = stmt.kind {
                self.text(&self.region.symbol(symbol).name);
                self.ty(&self.region.symbol(symbol).ty);
            }
        });
    }

    fn node(&mut self, node: &Expr, is_spelled: bool) {
        node.spelling.iter().filter(|_| is_spelled).for_each(|spelling| self.text(spelling));
        match &node.kind {
            ExprKind::Integer(_, text)
            | ExprKind::Constant(text)
            | ExprKind::Macro { name: text, .. }
            | ExprKind::Cast(text, _)
            | ExprKind::Call(Callee::Pure(text) | Callee::Storing(text), _) => self.text(text),
            ExprKind::Call(Callee::Helper(id), _) => self.text(&self.region.helpers[id.0].name),
            ExprKind::Variable(symbol) => self.text(&self.region.symbol(*symbol).name),
            _ => {}
        }
    }

    fn ty(&mut self, ty: &Type) {
        ty.spelling.iter().for_each(|spelling| self.text(spelling));
        match &ty.kind {
            TypeKind::Record(id) => {
                self.region.records[id.0].name.iter().for_each(|it| self.text(it))
            }
            TypeKind::Pointer(inner) => self.ty(inner),
            TypeKind::Array(inner, length) => {
                self.ty(inner);
                length.iter().for_each(|length| length.walk(&mut |node| self.node(node, true)));
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str) {
        self.words.extend(words(text).map(String::from));
    }
}
