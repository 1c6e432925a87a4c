//! Finds the pointers that a loop swaps in each iteration, as a simulation does with its old and
//! new grids, and after how many iterations each has its first value again.
//!
//! A swap is a statement of the loop's body that only copies pointer variables, itself or by a call
//! such as `swap(&u, &v)`. `unswap` and `chunking` act on what is found here.

use crate::front::site::{IN_PLACE, Site};
use crate::ir::effects::{UseKind, has_effect};
use crate::ir::program::{Binding, Entity, Program};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Extent, Stmt, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;
use std::collections::{BTreeMap, BTreeSet};

/// A wave equation has three grids.
const LONGEST_PERIOD: usize = 3;

/// A pointer variable, and the one whose value it is given.
pub type Copy = (SymbolId, SymbolId);

/// For each variable that has been assigned, the one that had its value when the loop began.
#[derive(Clone, Default)]
pub struct Holdings(BTreeMap<SymbolId, SymbolId>);

impl Holdings {
    pub fn of(&self, id: SymbolId) -> SymbolId {
        self.0.get(&id).copied().unwrap_or(id)
    }

    pub fn apply(&mut self, copies: &[Copy]) {
        for &(target, source) in copies {
            self.0.insert(target, self.of(source));
        }
    }
}

#[derive(Clone)]
pub struct Rotation {
    /// The statements that only copy pointers. Each runs once in an iteration that nothing leaves.
    pub exchanges: BTreeMap<Extent, Vec<Copy>>,
    /// All that they name.
    pub variables: BTreeSet<SymbolId>,
    /// After so many iterations each has its first value again, or a value that nothing reads.
    pub period: usize,
}

impl Rotation {
    /// That of a loop in the site.
    pub fn of(site: Site, repeat: &Stmt) -> Option<Rotation> {
        let StmtKind::For { body, .. } = &repeat.kind else { return None };
        let (program, uses) = (site.program, &site.unit.uses);
        let exchange = |one: &Stmt| Some((one.extent, copies_of(one, program)?));
        let mut exchanges: BTreeMap<_, _> = spine(body).into_iter().filter_map(exchange).collect();
        let extents: Vec<Extent> = exchanges.keys().copied().collect();
        let is_exchanged = |at| extents.iter().any(|extent| extent.holds(at));
        exchanges.retain(|_, copies| {
            copies.iter().all(|&(id, _)| {
                uses.changes_within(id, repeat.extent).iter().all(|one| is_exchanged(one.at))
            })
        });
        let copies: Vec<Copy> = exchanges.values().flatten().copied().collect();
        (!copies.is_empty() && site.unit.has_nest(body)).then_some(())?;

        let site = Site { statements: std::slice::from_ref(repeat), moves: &IN_PLACE, ..site };
        // It carries nothing into an iteration or out of the loop.
        let is_scratch = |id: SymbolId| {
            let first = copies.iter().find(|&&(target, source)| target == id || source == id);
            let mention = uses.within(id, repeat.extent).first();
            let outlives = program.entity(id).scope.holds(repeat.extent.end);
            first.is_some_and(|&(_, source)| source != id)
                && program.entity(id).is_automatic()
                && !site.address_escapes(id)
                && mention.is_none_or(|one| one.kind == UseKind::Store && !one.through)
                && !(outlives && site.is_live_after(id))
        };
        let variables: BTreeSet<_> = copies.iter().flat_map(|&(a, b)| [a, b]).collect();
        let lasting: Vec<_> = variables.iter().copied().filter(|&id| !is_scratch(id)).collect();
        let is_followed = lasting.iter().all(|&id| program.is_visible(id, body.extent))
            && copies.iter().any(|(target, _)| lasting.contains(target));
        let mut holdings = Holdings::default();
        let period = (1..=LONGEST_PERIOD).find(|_| {
            holdings.apply(&copies);
            lasting.iter().all(|&id| holdings.of(id) == id)
        })?;
        is_followed.then_some(Rotation { exchanges, variables, period })
    }
}

/// The statements that a body runs one after the other, seen through braces.
fn spine(body: &Stmt) -> Vec<&Stmt> {
    match &body.kind {
        StmtKind::Block(list) => list.iter().flat_map(spine).collect(),
        StmtKind::DoWhile(inner, _)
            if !body.is_loop() && matches!(inner.kind, StmtKind::Block(_)) =>
        {
            spine(inner)
        }
        _ => vec![body],
    }
}

/// Whether a jump may pass over one of the statements of a loop's body.
pub fn is_left_early(statement: &Stmt) -> bool {
    match statement.kind {
        StmtKind::Break | StmtKind::Continue => true,
        _ if statement.is_loop() => statement.any(&mut |it| matches!(it.kind, StmtKind::Goto(_))),
        StmtKind::Goto(_) => true,
        _ => statement.children().into_iter().any(is_left_early),
    }
}

/// Present if the statement does nothing else, itself or by a call such as `swap(&u, &v)`.
fn copies_of(statement: &Stmt, program: &Program) -> Option<Vec<Copy>> {
    let Some((index, arguments)) = program.call_in(statement) else {
        return Copier { program, addressed: BTreeMap::new() }.statement(statement);
    };
    let function = &program.functions[index];
    let is_known = program.entity(function.entity).binding != Binding::Replaceable
        && function.parameters.len() == arguments.len()
        && !function.result().is_some_and(|it| has_effect(program, it));
    is_known.then_some(())?;
    let mut copier = Copier { program, addressed: BTreeMap::new() };
    let variables = arguments.iter().map(|argument| match &argument.without_casts().kind {
        ExprKind::Unary(UnaryOp::Address, variable) => copier.pointer(variable),
        _ => None,
    });
    let variables: Vec<_> = variables.collect::<Option<_>>()?;
    copier.addressed = function.parameters.iter().copied().zip(variables.iter().copied()).collect();
    let mut copies = Vec::new();
    for one in function.statements().into_iter().flat_map(spine) {
        let is_bare = |&id: &SymbolId| {
            program.entity(id).initializer.is_none() && program.entity(id).ty.lengths().count() == 0
        };
        if one.declared().is_empty() || !one.declared().iter().all(is_bare) {
            copies.extend(copier.statement(one)?);
        }
    }
    // All but the function's parameters, which only hold the addresses.
    let is_own = |id| {
        let is_inner = function.extent.holds(program.entity(id).scope.start);
        let is_local = function.body.extent.holds(program.entity(id).scope.start);
        variables.contains(&id) || is_local || !is_inner
    };
    (!copies.is_empty() && copies.iter().all(|&(a, b)| is_own(a) && is_own(b))).then_some(copies)
}

struct Copier<'a> {
    program: &'a Program,
    /// The variable that each parameter points to.
    addressed: BTreeMap<SymbolId, SymbolId>,
}

impl Copier<'_> {
    fn statement(&self, statement: &Stmt) -> Option<Vec<Copy>> {
        match &statement.kind {
            StmtKind::Declaration(declared, false) => {
                let copy = |&id: &SymbolId| {
                    let entity = self.program.entity(id);
                    let is_plain = entity.is_automatic()
                        && self.is_pointer(id)
                        && !entity.ty.lengths().any(|it| has_effect(self.program, it));
                    Some((id, self.pointer(entity.initializer.as_deref().filter(|_| is_plain)?)?))
                };
                declared.iter().map(copy).collect()
            }
            StmtKind::Expr(term) => self.assignments(term),
            _ => None,
        }
    }

    fn assignments(&self, term: &Expr) -> Option<Vec<Copy>> {
        match &term.kind {
            ExprKind::Binary(BinaryOp::Comma, first, last) => {
                Some([self.assignments(first)?, self.assignments(last)?].concat())
            }
            ExprKind::Assign(None, target, value) => {
                Some(vec![(self.pointer(target)?, self.pointer(value)?)])
            }
            _ => None,
        }
    }

    /// The pointer variable that a term names.
    fn pointer(&self, term: &Expr) -> Option<SymbolId> {
        match &term.kind {
            ExprKind::Cast(_, operand)
                if term.ty.target().is_some() && !has_effect(self.program, term) =>
            {
                self.pointer(operand)
            }
            ExprKind::Unary(UnaryOp::Deref, parameter) => {
                self.addressed.get(&self.program.variable_of(parameter)?).copied()
            }
            _ => self.program.variable_of(term).filter(|&id| self.is_pointer(id)),
        }
    }

    fn is_pointer(&self, id: SymbolId) -> bool {
        let Entity { ty, symbol, .. } = self.program.entity(id);
        matches!(ty.kind, TypeKind::Pointer(_)) && !ty.is_volatile && symbol.is_none()
    }
}
