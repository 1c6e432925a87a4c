//! What code outside a function can notice of its statements, so that others may move past them.

use super::analysis::{Fate, Site};
use super::library;
use super::syntax::{EntityId, Statement, StatementKind, Term, TermKind};
use super::unit::Unit;
use crate::ir::tree::{BinaryOp, UnaryOp};

/// Deeper calls, and longer chains of copied pointers, may do anything.
const DEEPEST: usize = 6;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Observable {
    /// A check may end the program.
    pub exits: bool,
    /// Something may be printed, or stored outside the function's own variables and blocks.
    pub writes: bool,
}

/// A function's statements, with the parameters that lead only to storage which nobody else sees.
struct Frame<'a> {
    site: Site<'a>,
    /// Absent for the site's own function.
    private: Option<Vec<EntityId>>,
    depth: usize,
}

impl Unit {
    /// Whether a handler is a list of expressions, and a last statement that passes the test.
    pub(super) fn ends_with(&self, handler: &Statement, test: impl Fn(&Statement) -> bool) -> bool {
        let is_plain = |one: &Statement| matches!(one.kind, StatementKind::Term(_));
        match &handler.kind {
            StatementKind::Block(body) => body
                .split_last()
                .is_some_and(|(last, rest)| test(last) && rest.iter().all(is_plain)),
            _ => test(handler),
        }
    }

    pub(super) fn ends_program(&self, statement: &Statement) -> bool {
        let StatementKind::Term(term) = &statement.kind else { return false };
        let TermKind::Call(callee, _) = &term.without_casts().kind else { return false };
        library::name_of(callee, &self.program, &self.stream).is_some_and(library::ends_program)
    }
}

impl Site<'_> {
    /// Of one of the site's statements.
    pub fn observable(self, statement: &Statement) -> Observable {
        let mut seen = Observable::default();
        Frame { site: self, private: None, depth: 0 }.statement(statement, &mut seen);
        seen
    }
}

impl Frame<'_> {
    fn statement(&self, statement: &Statement, seen: &mut Observable) {
        let unit = self.site.unit;
        // What is printed on the way out counts as part of the exit.
        if unit.ends_with(statement, |last| unit.ends_program(last)) {
            seen.exits = true;
            return;
        }
        let declared = statement.declared().iter().map(|&id| unit.program.entity(id));
        let values = declared.flat_map(|it| it.ty.lengths().chain(it.initializer.as_deref()));
        for term in values.chain(statement.terms()) {
            term.walk(&mut |part| self.node(part, seen));
        }
        statement.children().into_iter().for_each(|child| self.statement(child, seen));
    }

    fn node(&self, term: &Term, seen: &mut Observable) {
        match &term.kind {
            TermKind::Assign(_, target, _) | TermKind::Step { target, .. } => {
                seen.writes |= !self.is_private(target, 0)
            }
            TermKind::Call(callee, arguments) => self.call(callee, arguments, seen),
            TermKind::Statements(block) => self.statement(block, seen),
            TermKind::Other(_, operands) => seen.writes |= !operands.is_empty(),
            _ => {}
        }
    }

    fn call(&self, callee: &Term, arguments: &[Term], seen: &mut Observable) {
        let Unit { program, stream, target, .. } = self.site.unit;
        match (library::name_of(callee, program, stream), program.function_of(callee)) {
            (Some(name), _) if library::ends_program(name) => seen.exits = true,
            (Some("memset" | "memcpy" | "memmove"), _) => {
                seen.writes |= !arguments.first().is_some_and(|to| self.leads_inside(to, 0))
            }
            (Some(name), _) => {
                seen.writes |= library::pure_result(name, target).is_none()
                    && library::size_arguments(name).is_none()
            }
            (None, Some(index)) if self.depth < DEEPEST => {
                let function = &program.functions[index];
                let pairs = function.parameters.iter().zip(arguments);
                let private = pairs.filter(|(_, it)| self.leads_inside(it, 0)).map(|(&id, _)| id);
                Frame { site: self.site, private: Some(private.collect()), depth: self.depth + 1 }
                    .statement(&function.body, seen);
            }
            _ => *seen = Observable { exits: true, writes: true },
        }
    }

    /// Whether nobody else sees an lvalue.
    fn is_private(&self, place: &Term, copies: usize) -> bool {
        match &place.kind {
            TermKind::Name(id) => {
                self.site.unit.program.entity(*id).is_automatic()
                    && (self.private.is_some() || !self.site.address_escapes(*id))
            }
            TermKind::Member { base, arrow: false, .. } => self.is_private(base, copies),
            TermKind::Member { base, .. }
            | TermKind::Index(base, _)
            | TermKind::Unary(UnaryOp::Deref, base) => self.leads_inside(base, copies),
            _ => false,
        }
    }

    /// Whether nobody else sees what a pointer leads to.
    fn leads_inside(&self, pointer: &Term, copies: usize) -> bool {
        let Unit { program, uses, .. } = self.site.unit;
        match &pointer.kind {
            _ if pointer.ty.is_array() => self.is_private(pointer, copies),
            TermKind::Name(id) if self.private.is_none() && self.site.owns_block(*id) => true,
            TermKind::Name(id) => {
                let entity = program.entity(*id);
                let mut changes = uses.changes_within(*id, entity.scope).iter();
                let only_steps =
                    changes.all(|one| one.fate == Fate::Update || one.at == entity.scope.start);
                let starts_inside = match &entity.initializer {
                    Some(value) => copies < DEEPEST && self.leads_inside(value, copies + 1),
                    None => self.private.iter().flatten().any(|parameter| parameter == id),
                };
                entity.is_automatic() && only_steps && starts_inside
            }
            TermKind::Unary(UnaryOp::Address, place) => self.is_private(place, copies),
            TermKind::Cast(_, start)
            | TermKind::Step { target: start, .. }
            | TermKind::Binary(BinaryOp::Add | BinaryOp::Sub, start, _) => {
                start.ty.target().is_some() && self.leads_inside(start, copies)
            }
            _ => false,
        }
    }
}
