//! The walk through a program that finds what each mention of a variable does.
//!
//! The walk goes down an expression with what will befall the object that its value may point to.
//! In `q = &a[i]` that is `CopyTo(q)` for `a`. An argument takes this from the callee's parameter.

use super::allocation::Allocator;
use super::uses::{Use, UseKind, Uses};
use crate::ir::library;
use crate::ir::program::{Binding, Program};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;

const MAX_CALL_DEPTH: usize = 32;

/// What a call of a function does.
#[derive(Default)]
pub(super) struct Passing {
    is_begun: bool,
    /// To the target of each argument.
    parameters: Vec<UseKind>,
    pub allocator: Option<Allocator>,
}

pub(super) struct Scan<'a> {
    pub program: &'a Program,

    pub uses: Uses,
    passings: Vec<Passing>,
    depth: usize,
    /// The loosest binding with which a function's body is believed.
    trusted: Binding,
}

impl Scan<'_> {
    /// Adds every mention that is parsed to `uses`.
    pub fn run(program: &Program, uses: Uses, trusted: Binding) -> Uses {
        let passings = program.functions.iter().map(|_| Passing::default()).collect();
        let mut scan = Scan { program, uses, passings, depth: 0, trusted };
        (0..program.functions.len()).for_each(|function| scan.function(function));
        let lasting = program.entities.iter().filter(|entity| !entity.is_automatic());
        for initializer in lasting.filter_map(|entity| entity.initializer.as_ref()) {
            scan.value(initializer, UseKind::Escape);
        }
        scan.uses
    }

    fn function(&mut self, index: usize) {
        if self.depth > MAX_CALL_DEPTH
            || std::mem::replace(&mut self.passings[index].is_begun, true)
        {
            return;
        }
        let (program, function) = (self.program, &self.program.functions[index]);
        self.depth += 1;
        function.lengths.iter().for_each(|length| self.value(length, UseKind::Escape));
        self.statement(&function.body);
        self.depth -= 1;
        let kind = |&parameter: &SymbolId| {
            let kinds = self.uses.kinds_through(parameter);
            match kinds.iter().all(|kind| matches!(kind, UseKind::Test | UseKind::Free)) {
                // Such as a transparent union, which is passed a pointer.
                _ if program.entity(parameter).ty.target().is_none() => UseKind::Escape,
                true if kinds.contains(&UseKind::Free) => UseKind::Free,
                _ if kinds.iter().any(|kind| kind.spreads()) => UseKind::Escape,
                _ => UseKind::Pass,
            }
        };
        if program.entity(function.entity).binding <= self.trusted {
            self.passings[index].parameters = function.parameters.iter().map(kind).collect();
            self.passings[index].allocator = self.allocator(function);
        }
    }

    /// Knows nothing of a function that is still being scanned.
    pub fn passing(&mut self, callee: &Callee) -> Option<&Passing> {
        let index = self.program.function_of(callee)?;
        self.function(index);
        Some(&self.passings[index])
    }

    fn statement(&mut self, statement: &Stmt) {
        for &id in statement.declared() {
            let entity = self.program.entity(id);
            entity.ty.lengths().for_each(|length| self.value(length, UseKind::Escape));
            // Its cleanup function is handed its address.
            if entity.is_automatic() && entity.is_exposed {
                self.record(id, entity.scope.start, false, UseKind::Escape);
            }
            if let Some(initializer) = entity.initializer.as_ref().filter(|_| entity.is_automatic())
            {
                self.assign(id, entity.scope.start, initializer);
            }
        }
        let is_return = matches!(statement.kind, StmtKind::Return(_));
        for term in statement.expressions() {
            self.value(term, if is_return { UseKind::Return } else { UseKind::Test });
        }
        statement.children().into_iter().for_each(|child| self.statement(child));
    }

    fn record(&mut self, id: SymbolId, at: usize, through: bool, kind: UseKind) {
        self.uses.of[id.0].push(Use { at, through, kind });
    }

    fn assign(&mut self, id: SymbolId, at: usize, value: &Expr) {
        let entity = self.program.entity(id);
        let is_pointer = matches!(entity.ty.kind, TypeKind::Pointer(_));
        let kind = match is_pointer.then(|| self.allocation(value)).flatten() {
            Some(allocation) => {
                self.uses.allocations.entry(id).or_default().push(allocation);
                UseKind::Allocate
            }
            None if is_pointer && value.is_zero() => UseKind::Clear,
            None => UseKind::Store,
        };
        self.record(id, at, false, kind);
        let is_followed = is_pointer && entity.is_automatic() && !entity.is_exposed;
        self.value(value, if is_followed { UseKind::CopyTo(id) } else { UseKind::Escape });
    }

    /// Scans a term whose value is taken. If that is an address, `kind` befalls its target.
    fn value(&mut self, term: &Expr, kind: UseKind) {
        match &term.kind {
            ExprKind::Variable(_)
            | ExprKind::Index(..)
            | ExprKind::Member { .. }
            | ExprKind::Unary(UnaryOp::Deref, _) => {
                self.place(term, if term.ty.is_array() { kind } else { UseKind::Load });
                self.follow(term, kind);
            }
            ExprKind::Unary(UnaryOp::Address, operand) => {
                self.place(operand, kind);
                // Whatever reads a pointer through its address has a copy that is not followed.
                if kind.may_read() {
                    self.follow(operand, UseKind::Escape);
                }
            }
            ExprKind::Cast(_, operand) => {
                term.ty.lengths().for_each(|length| self.value(length, UseKind::Escape));
                let keeps = matches!(term.ty.kind, TypeKind::Pointer(_) | TypeKind::Void);
                self.value(operand, if keeps { kind } else { UseKind::Escape });
            }
            ExprKind::Binary(BinaryOp::Comma, first, last) => {
                self.value(first, UseKind::Test);
                self.value(last, kind);
            }
            ExprKind::Conditional(test, yes, no) => {
                self.value(test, UseKind::Test);
                self.value(yes, kind);
                self.value(no, kind);
            }
            ExprKind::Unary(..) | ExprKind::Binary(..) => {
                let operands = term.parts();
                let is_null_test = match term.kind {
                    ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) | ExprKind::Unary(..) => {
                        true
                    }
                    _ => operands.iter().any(|operand| operand.is_zero()),
                };
                let kind = match term.ty.target() {
                    Some(_) => kind,
                    None if is_null_test => UseKind::Test,
                    // A difference leads from one pointer to the other.
                    None if matches!(term.kind, ExprKind::Binary(BinaryOp::Sub, ..)) => {
                        self.note_difference(&operands);
                        UseKind::Escape
                    }
                    None => UseKind::Lend,
                };
                operands.into_iter().for_each(|operand| self.value(operand, kind));
            }
            ExprKind::Assign(None, target, value) => {
                match self.program.variable_of(target) {
                    Some(id) => self.assign(id, target.extent.start, value),
                    None => {
                        self.place(target, UseKind::Store);
                        self.value(value, UseKind::Escape);
                    }
                }
                self.follow(target, kind);
            }
            ExprKind::Assign(Some(_), target, _) | ExprKind::Step { target, .. } => {
                self.place(target, UseKind::Update);
                self.follow(target, kind);
                term.parts()
                    .into_iter()
                    .skip(1)
                    .for_each(|value| self.value(value, UseKind::Escape));
            }
            ExprKind::Call(callee, arguments) => {
                self.call(callee, arguments, term.ty.target().is_some() && kind != UseKind::Test);
            }
            ExprKind::SizeOf(_, Some(operand)) => self.place(operand, UseKind::Measure),
            ExprKind::Statements(block) => {
                self.statement(block);
                if let Some(address) = block.result().filter(|last| last.ty.target().is_some()) {
                    self.value(address, UseKind::Escape);
                }
            }
            // Such as `_Generic`, which may be assigned to, or assembly.
            ExprKind::Other(_, operands) => {
                for operand in operands {
                    self.place(operand, UseKind::Escape);
                    self.follow(operand, UseKind::Escape);
                }
            }
            _ => term.parts().into_iter().for_each(|operand| self.value(operand, UseKind::Escape)),
        }
    }

    fn note_difference(&mut self, operands: &[&Expr]) {
        if operands.iter().all(|operand| operand.without_casts().ty.target().is_some()) {
            for operand in operands {
                operand.each_part(&mut |part| {
                    self.uses.subtracted.extend(self.program.variable_of(part))
                });
            }
        }
    }

    /// Records the kind of use in the target of a pointer variable.
    fn follow(&mut self, term: &Expr, kind: UseKind) {
        if let (Some(id), TypeKind::Pointer(_)) = (self.program.variable_of(term), &term.ty.kind) {
            self.record(id, term.extent.start, true, kind);
        }
    }

    /// Scans a term that names the object which `kind` befalls.
    fn place(&mut self, term: &Expr, kind: UseKind) {
        match &term.kind {
            ExprKind::Variable(id) => self.record(*id, term.extent.start, false, kind),
            ExprKind::Index(base, index) => {
                self.value(base, kind);
                self.value(index, UseKind::Escape);
            }
            ExprKind::Unary(UnaryOp::Deref, base) | ExprKind::Member { base, arrow: true, .. } => {
                self.value(base, kind);
            }
            ExprKind::Member { base, .. } => self.place(base, kind),
            _ => self.value(term, if kind == UseKind::Measure { kind } else { UseKind::Escape }),
        }
    }

    fn call(&mut self, callee: &Callee, arguments: &[Expr], keeps_result: bool) {
        if let Callee::Written(function) = callee {
            self.value(function, UseKind::Escape);
        }
        let name = self.program.library_name(callee);
        let results = name.and_then(|name| library::stored_results(name, arguments));
        for (position, argument) in arguments.iter().enumerate() {
            let kind = match (name, &argument.without_casts().kind) {
                (Some("free"), _) => UseKind::Free,
                _ if results.is_some_and(|first| first <= position) => UseKind::Store,
                (Some("posix_memalign"), ExprKind::Unary(UnaryOp::Address, _)) => UseKind::Allocate,
                (Some(name), _) if library::prints_address(name, argument) => UseKind::Escape,
                (Some(name), _) if library::only_borrows(name) && !keeps_result => UseKind::Lend,
                _ => {
                    // Parameters without names are not listed, and would shift the others.
                    let known = self.passing(callee).map(|own| &own.parameters);
                    let known = known.filter(|kinds| kinds.len() == arguments.len());
                    known.map_or(UseKind::Escape, |kinds| kinds[position])
                }
            };
            self.value(argument, kind);
        }
    }
}
