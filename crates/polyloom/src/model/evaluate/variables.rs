//! Which variables of a region the walk can follow, and which it has to.
//!
//! A control variable is one whose value may decide an address or the flow of control. The others
//! are not worth following, and stay as the user wrote them.

use crate::ir::effects::{Effects, Object};
use crate::ir::region::{FunctionId, Region, Storage, SymbolId};
use crate::ir::syntax::{Symbols, assigned_variable, is_pointer, reaches_memory, target};
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::MOST_TABLE_ENTRIES;
use crate::model::writes::Writes;
use std::collections::{BTreeMap, BTreeSet};

pub struct Variables<'a> {
    region: &'a Region,
    written: Symbols,
    /// Those that may change where the walk does not see it: through their address, or in a helper.
    exposed: Symbols,
    control: Symbols,
    /// The control variables that may decide an address.
    addressing: Symbols,
    tables: Symbols,
}

impl<'a> Variables<'a> {
    pub fn of(region: &'a Region) -> Variables<'a> {
        let (control, addressing) = control_variables(region);
        let mut exposed = Effects::of_statements(region, all_code(region)).addressed;
        for write in region.helpers.iter().flat_map(|helper| &helper.summary.effects.writes) {
            exposed.extend(if let Object::Variable(id) = write.object { Some(id) } else { None });
        }
        let written = Writes::of(all_code(region)).symbols();
        let tables = &tables(region) & &addressing;
        Variables { region, written, exposed, control, addressing, tables }
    }

    /// Whether it is a small array of integers that the region declares, and then only reads.
    pub fn is_table(&self, id: SymbolId) -> bool {
        self.tables.contains(&id)
    }

    pub fn is_control(&self, id: SymbolId) -> bool {
        self.control.contains(&id)
    }

    pub fn decides_address(&self, id: SymbolId) -> bool {
        self.addressing.contains(&id)
    }

    pub fn is_self_contained(&self, helper: FunctionId) -> bool {
        is_self_contained(self.region, helper)
    }

    pub fn is_written(&self, id: SymbolId) -> bool {
        self.written.contains(&id)
    }

    /// Those that the region writes, and the code after it may read.
    pub fn live_out(&self) -> impl Iterator<Item = SymbolId> {
        let written = self.written.iter().copied();
        written.filter(|&id| self.region.symbol(id).live_after && self.is_outer(id))
    }

    /// Whether the walk can follow the variable's value, as no write of it is hidden.
    pub fn can_follow(&self, id: SymbolId) -> bool {
        !self.exposed.contains(&id) && !self.region.symbol(id).ty.is_volatile
    }

    /// Whether no helper or pointer can see the variable.
    pub fn is_hidden(&self, id: SymbolId) -> bool {
        let symbol = self.region.symbol(id);
        let is_static = matches!(symbol.storage, Storage::Static | Storage::Enclosed);
        !symbol.address_escapes && !is_static && self.can_follow(id)
    }

    /// Whether it is declared outside the region and its helpers.
    pub fn is_outer(&self, id: SymbolId) -> bool {
        !matches!(self.region.symbol(id).storage, Storage::Region | Storage::Helper)
    }

    /// Whether it can be read on entry to the region, with one value for all threads.
    pub fn exists_on_entry(&self, id: SymbolId) -> bool {
        self.is_outer(id)
            && !matches!(self.region.symbol(id).storage, Storage::ThreadLocal | Storage::Enclosed)
    }

    /// Whether it can be read on entry to the region, and followed from there.
    pub fn has_entry_value(&self, id: SymbolId) -> bool {
        self.exists_on_entry(id) && self.can_follow(id)
    }
}

fn all_code(region: &Region) -> impl Iterator<Item = &Stmt> {
    region.body.iter().chain(region.helpers.iter().flat_map(|helper| &helper.body))
}

fn tables(region: &Region) -> Symbols {
    // For each array, how many of its mentions are not yet known to be harmless.
    let (mut open, mut declared) = (BTreeMap::<SymbolId, isize>::new(), Symbols::new());
    fn root(element: &Expr) -> Option<SymbolId> {
        let ExprKind::Index(base, _) = &element.kind else { return None };
        base.ty.is_array().then(|| base.variable().or_else(|| root(base)))?
    }
    for stmt in &region.body {
        stmt.each_statement(&mut |inner| {
            if let StmtKind::Declare(id, entries) = &inner.kind
                && (2..=MOST_TABLE_ENTRIES).contains(&entries.len())
            {
                declared.insert(*id);
                *open.entry(*id).or_default() -= entries.len() as isize;
            }
        });
        stmt.walk(&mut |node| {
            let (id, change) = match &node.kind {
                ExprKind::Variable(id) => (Some(*id), 1),
                ExprKind::Index(..) if node.ty.as_integer().is_some() => (root(node), -1),
                ExprKind::Unary(UnaryOp::Address, element) => (root(element), 1),
                _ => (target(node).and_then(root), 1),
            };
            id.into_iter().for_each(|id| *open.entry(id).or_default() += change);
        });
    }
    declared.into_iter().filter(|id| open[id] == 0).collect()
}

/// Whether a helper is given no pointer, touches nothing but its own variables, and demands nothing
/// of them.
fn is_self_contained(region: &Region, id: FunctionId) -> bool {
    let helper = &region.helpers[id.0];
    let Effects { reads, writes, addressed, hazards, .. } = &helper.summary.effects;
    (reads.is_empty() && writes.is_empty() && addressed.is_empty())
        && !(hazards.exits || hazards.is_volatile)
        && !helper.parameters.iter().any(|&id| is_pointer(&region.symbol(id).ty))
}

/// The control variables, and those of them that may decide an address.
fn control_variables(region: &Region) -> (Symbols, Symbols) {
    let (mut addresses, mut tests): (Vec<&Expr>, Vec<&Expr>) = Default::default();
    let mut sources: BTreeMap<SymbolId, Vec<&Expr>> = BTreeMap::new();
    for stmt in all_code(region) {
        stmt.each_statement(&mut |inner| match &inner.kind {
            StmtKind::If(test, ..) | StmtKind::Require(test) => tests.push(test),
            StmtKind::For { condition, step, .. } => tests.extend(condition.iter().chain(step)),
            _ => {}
        });
        stmt.walk(&mut |node| {
            if let Some(symbol) = assigned_variable(node) {
                sources.entry(symbol).or_default().push(node);
            }
            match &node.kind {
                ExprKind::Index(_, index) => addresses.push(index),
                ExprKind::Conditional(test, yes, no)
                    if reaches_memory(yes) || reaches_memory(no) =>
                {
                    tests.push(test);
                }
                ExprKind::Call(Callee::Helper(id), arguments)
                    if !is_self_contained(region, *id) =>
                {
                    addresses.extend(arguments);
                }
                _ if is_pointer(&node.ty) => addresses.push(node),
                _ => {}
            }
        });
    }
    let (mut symbols, mut called) = (Symbols::new(), BTreeSet::new());
    let [addressing, control] = [addresses, tests].map(|mut pending| {
        while let Some(expr) = pending.pop() {
            expr.walk(&mut |node| match node.kind {
                ExprKind::Variable(symbol) if symbols.insert(symbol) => {
                    pending.extend(sources.remove(&symbol).unwrap_or_default());
                }
                ExprKind::Call(Callee::Helper(id), _) if called.insert(id) => {
                    let body = region.helpers[id.0].body.iter();
                    body.for_each(|stmt| pending.extend(results(stmt)));
                }
                _ => {}
            });
        }
        symbols.clone()
    });
    (control, addressing)
}

fn results(stmt: &Stmt) -> Vec<&Expr> {
    match &stmt.kind {
        StmtKind::Return(value) => value.iter().collect(),
        _ => stmt.children().into_iter().flat_map(results).collect(),
    }
}
