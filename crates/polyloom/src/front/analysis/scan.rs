//! The walk through a program that finds the fate of each mention of a variable.

use super::allocation::Allocator;
use super::uses::{Fate, Use, Uses};
use crate::front::library;
use crate::front::preprocess::Stream;
use crate::front::syntax::{
    Binding, EntityId, Program, Statement, StatementKind, Term, TermKind, TyKind,
};
use crate::ir::tree::{BinaryOp, UnaryOp};

const MAX_CALL_DEPTH: usize = 32;

/// What a call of a function does.
#[derive(Default)]
pub(super) struct Summary {
    is_begun: bool,
    /// To the target of each argument.
    parameters: Vec<Fate>,
    pub allocator: Option<Allocator>,
}

pub(super) struct Scan<'a> {
    pub program: &'a Program,
    pub stream: &'a Stream,
    pub uses: Uses,
    summaries: Vec<Summary>,
    depth: usize,
    /// The loosest binding with which a function's body is believed.
    trusted: Binding,
}

impl Scan<'_> {
    /// Adds every mention that is parsed to `uses`.
    pub fn run(program: &Program, stream: &Stream, uses: Uses, trusted: Binding) -> Uses {
        let summaries = program.functions.iter().map(|_| Summary::default()).collect();
        let mut scan = Scan { program, stream, uses, summaries, depth: 0, trusted };
        (0..program.functions.len()).for_each(|function| scan.function(function));
        let lasting = program.entities.iter().filter(|entity| !entity.is_automatic());
        for initializer in lasting.filter_map(|entity| entity.initializer.as_ref()) {
            scan.value(initializer, Fate::Escape);
        }
        scan.uses
    }

    fn function(&mut self, index: usize) {
        if self.depth > MAX_CALL_DEPTH
            || std::mem::replace(&mut self.summaries[index].is_begun, true)
        {
            return;
        }
        let (program, function) = (self.program, &self.program.functions[index]);
        self.depth += 1;
        function.lengths.iter().for_each(|length| self.value(length, Fate::Escape));
        self.statement(&function.body);
        self.depth -= 1;
        let fate = |&parameter: &EntityId| {
            let fates = self.uses.fates_through(parameter);
            match fates.iter().all(|fate| matches!(fate, Fate::Test | Fate::Free)) {
                // Such as a transparent union, which is passed a pointer.
                _ if program.entity(parameter).ty.target().is_none() => Fate::Escape,
                true if fates.contains(&Fate::Free) => Fate::Free,
                _ if fates.iter().any(|fate| fate.spreads()) => Fate::Escape,
                _ => Fate::Pass,
            }
        };
        if program.entity(function.entity).binding <= self.trusted {
            self.summaries[index].parameters = function.parameters.iter().map(fate).collect();
            self.summaries[index].allocator = self.allocator(function);
        }
    }

    /// Knows nothing of a function that is still being scanned.
    pub fn summary(&mut self, callee: &Term) -> Option<&Summary> {
        let index = self.program.function_of(callee)?;
        self.function(index);
        Some(&self.summaries[index])
    }

    fn statement(&mut self, statement: &Statement) {
        for &id in statement.declared() {
            let entity = self.program.entity(id);
            entity.ty.lengths().for_each(|length| self.value(length, Fate::Escape));
            // Its cleanup function is handed its address.
            if entity.is_automatic() && entity.is_exposed {
                self.record(id, entity.scope.start, false, Fate::Escape);
            }
            if let Some(initializer) = entity.initializer.as_ref().filter(|_| entity.is_automatic())
            {
                self.assign(id, entity.scope.start, initializer);
            }
        }
        let is_return = matches!(statement.kind, StatementKind::Return(_));
        for term in statement.terms() {
            self.value(term, if is_return { Fate::Return } else { Fate::Test });
        }
        statement.children().into_iter().for_each(|child| self.statement(child));
    }

    fn record(&mut self, id: EntityId, at: usize, through: bool, fate: Fate) {
        self.uses.of[id.0].push(Use { at, through, fate });
    }

    fn assign(&mut self, id: EntityId, at: usize, value: &Term) {
        let entity = self.program.entity(id);
        let is_pointer = matches!(entity.ty.kind, TyKind::Pointer(_));
        let fate = match is_pointer.then(|| self.allocation(value)).flatten() {
            Some(allocation) => {
                self.uses.allocations.entry(id).or_default().push(allocation);
                Fate::Allocate
            }
            None if is_pointer && value.is_zero() => Fate::Clear,
            None => Fate::Store,
        };
        self.record(id, at, false, fate);
        let is_followed = is_pointer && entity.is_automatic() && !entity.is_exposed;
        self.value(value, if is_followed { Fate::CopyTo(id) } else { Fate::Escape });
    }

    /// Scans a term whose value is taken. If that is an address, `fate` befalls its target.
    fn value(&mut self, term: &Term, fate: Fate) {
        match &term.kind {
            TermKind::Name(_)
            | TermKind::Index(..)
            | TermKind::Member { .. }
            | TermKind::Unary(UnaryOp::Deref, _) => {
                self.place(term, if term.ty.is_array() { fate } else { Fate::Load });
                self.follow(term, fate);
            }
            TermKind::Unary(UnaryOp::Address, operand) => {
                self.place(operand, fate);
                // Whatever reads a pointer through its address has a copy that is not followed.
                if fate.may_read() {
                    self.follow(operand, Fate::Escape);
                }
            }
            TermKind::Cast(_, operand) => {
                term.ty.lengths().for_each(|length| self.value(length, Fate::Escape));
                let keeps = matches!(term.ty.kind, TyKind::Pointer(_) | TyKind::Void);
                self.value(operand, if keeps { fate } else { Fate::Escape });
            }
            TermKind::Binary(BinaryOp::Comma, first, last) => {
                self.value(first, Fate::Test);
                self.value(last, fate);
            }
            TermKind::Conditional(test, yes, no) => {
                self.value(test, Fate::Test);
                self.value(yes, fate);
                self.value(no, fate);
            }
            TermKind::Unary(..) | TermKind::Binary(..) => {
                let operands = term.operands();
                let is_null_test = match term.kind {
                    TermKind::Binary(BinaryOp::And | BinaryOp::Or, ..) | TermKind::Unary(..) => {
                        true
                    }
                    _ => operands.iter().any(|operand| operand.is_zero()),
                };
                let fate = match term.ty.target() {
                    Some(_) => fate,
                    None if is_null_test => Fate::Test,
                    // A difference leads from one pointer to the other.
                    None if matches!(term.kind, TermKind::Binary(BinaryOp::Sub, ..)) => {
                        self.note_difference(&operands);
                        Fate::Escape
                    }
                    None => Fate::Lend,
                };
                operands.into_iter().for_each(|operand| self.value(operand, fate));
            }
            TermKind::Assign(None, target, value) => {
                match self.program.variable_of(target) {
                    Some(id) => self.assign(id, target.extent.start, value),
                    None => {
                        self.place(target, Fate::Store);
                        self.value(value, Fate::Escape);
                    }
                }
                self.follow(target, fate);
            }
            TermKind::Assign(Some(_), target, _) | TermKind::Step { target, .. } => {
                self.place(target, Fate::Update);
                self.follow(target, fate);
                term.operands()
                    .into_iter()
                    .skip(1)
                    .for_each(|value| self.value(value, Fate::Escape));
            }
            TermKind::Call(callee, arguments) => {
                self.call(callee, arguments, term.ty.target().is_some() && fate != Fate::Test);
            }
            TermKind::SizeOf(_, Some(operand)) => self.place(operand, Fate::Measure),
            TermKind::Statements(block) => {
                self.statement(block);
                if let Some(address) = block.result().filter(|last| last.ty.target().is_some()) {
                    self.value(address, Fate::Escape);
                }
            }
            // Such as `_Generic`, which may be assigned to, or assembly.
            TermKind::Other(_, operands) => {
                for operand in operands {
                    self.place(operand, Fate::Escape);
                    self.follow(operand, Fate::Escape);
                }
            }
            _ => term.operands().into_iter().for_each(|operand| self.value(operand, Fate::Escape)),
        }
    }

    fn note_difference(&mut self, operands: &[&Term]) {
        if operands.iter().all(|operand| operand.without_casts().ty.target().is_some()) {
            for operand in operands {
                operand
                    .walk(&mut |part| self.uses.subtracted.extend(self.program.variable_of(part)));
            }
        }
    }

    /// Records the fate of the target of a pointer variable.
    fn follow(&mut self, term: &Term, fate: Fate) {
        if let (Some(id), TyKind::Pointer(_)) = (self.program.variable_of(term), &term.ty.kind) {
            self.record(id, term.extent.start, true, fate);
        }
    }

    /// Scans a term that names the object which `fate` befalls.
    fn place(&mut self, term: &Term, fate: Fate) {
        match &term.kind {
            TermKind::Name(id) => self.record(*id, term.extent.start, false, fate),
            TermKind::Index(base, index) => {
                self.value(base, fate);
                self.value(index, Fate::Escape);
            }
            TermKind::Unary(UnaryOp::Deref, base) | TermKind::Member { base, arrow: true, .. } => {
                self.value(base, fate);
            }
            TermKind::Member { base, .. } => self.place(base, fate),
            _ => self.value(term, if fate == Fate::Measure { fate } else { Fate::Escape }),
        }
    }

    fn call(&mut self, callee: &Term, arguments: &[Term], keeps_result: bool) {
        self.value(callee, Fate::Escape);
        let name = library::name_of(callee, self.program, self.stream);
        let results = name.and_then(|name| library::stored_results(name, arguments));
        for (position, argument) in arguments.iter().enumerate() {
            let fate = match (name, &argument.without_casts().kind) {
                (Some("free"), _) => Fate::Free,
                _ if results.is_some_and(|first| first <= position) => Fate::Store,
                (Some("posix_memalign"), TermKind::Unary(UnaryOp::Address, _)) => Fate::Allocate,
                (Some(name), _) if library::prints_address(name, argument) => Fate::Escape,
                (Some(name), _) if library::only_borrows(name) && !keeps_result => Fate::Lend,
                _ => {
                    // Parameters without names are not listed, and would shift the others.
                    let known = self.summary(callee).map(|own| &own.parameters);
                    let known = known.filter(|fates| fates.len() == arguments.len());
                    known.map_or(Fate::Escape, |fates| fates[position])
                }
            };
            self.value(argument, fate);
        }
    }
}
