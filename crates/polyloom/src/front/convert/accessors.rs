//! The values of functions that read arrays, in place of their calls. What such a function reads
//! can then be packed, contracted and held in registers.

use super::Converter;
use crate::diag::Refusal;
use crate::front::accessors::{Accessor, result_of};
use crate::front::stages;
use crate::front::syntax::{EntityId, Term, TermKind, TyKind};
use crate::ir::region::{FunctionId, Storage, SymbolId};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};

/// Of an argument that is copied to each use of its parameter.
const MOST_NODES: usize = 64;

/// Getters that call each other several times multiply.
const MOST_GETTER_CALLS: usize = 2000;

impl Converter<'_> {
    /// What stands in place of a call: the variable that holds its value, or a getter's expression.
    pub(super) fn inlined_value(
        &mut self,
        call: &Term,
        callee: &Term,
        arguments: &[Term],
    ) -> Result<Option<ExprKind>, Refusal> {
        if let Some(result) = self.inlining.results.remove(&call.extent) {
            return Ok(Some(ExprKind::Variable(result)));
        }
        let found = self.inlinable(callee, Accessor::Getter).filter(|_| self.inlining.is_calm);
        let Some(index) = found else { return Ok(None) };
        let function = &self.program.functions[index];
        let Some(result) = result_of(function) else { return Ok(None) };
        self.inlining.getter_calls += 1;
        if self.inlining.getter_calls > MOST_GETTER_CALLS {
            return Err(self.refusal(call.extent, "there are too many calls", "make fewer"));
        }
        self.admit(index, arguments.len())?;
        let values: Vec<Expr> =
            arguments.iter().map(|it| self.expr(it)).collect::<Result<_, _>>()?;
        let value = self.inside(index, |this| {
            for (&id, value) in function.parameters.iter().zip(&values) {
                this.rely_on_declaration(id)?;
                if !this.can_substitute(id, value) {
                    return Ok(None);
                }
                this.inlining.arguments.insert(id, value.clone());
            }
            let (value, wanted) = (this.expr(result)?, this.ty(&call.ty));
            Ok(this.converted(value, &wanted).filter(|value| this.only_reads(value, usize::MAX)))
        })?;
        let Some(value) = value else {
            return Ok(Some(ExprKind::Call(
                self.helper_called(call, callee, index, values.len())?,
                values,
            )));
        };
        self.note_inlined(callee, &values);
        self.inlining.has_accessors = true;
        Ok(Some(value.kind))
    }

    /// Statements that compute, before a whole expression, the values of the readers that it calls.
    pub(super) fn hoisted(&mut self, whole: &Term) -> Result<Vec<Stmt>, Refusal> {
        let mut calls = Vec::new();
        if self.opens && !self.inlining.in_loop_head && is_calm(whole) {
            certain_calls(whole, &mut calls);
        }
        let mut statements = Vec::new();
        for call in calls {
            let TermKind::Call(callee, arguments) = &call.kind else { continue };
            if let Some(index) = self.inlinable(callee, Accessor::Reader) {
                statements.extend(self.computed_apart(call, callee, index, arguments)?);
            }
        }
        Ok(statements)
    }

    fn computed_apart(
        &mut self,
        call: &Term,
        callee: &Term,
        index: usize,
        arguments: &[Term],
    ) -> Result<Vec<Stmt>, Refusal> {
        let (function, span) = (&self.program.functions[index], self.stream.span(call.extent));
        let Some(result) = result_of(function) else { return Ok(Vec::new()) };
        self.admit(index, arguments.len())?;
        let values: Vec<Expr> =
            arguments.iter().map(|it| self.expr(it)).collect::<Result<_, _>>()?;
        self.note_inlined(callee, &values);
        let first = self.symbols.len();
        let name = format!("{}_{first}", self.program.entity(function.entity).name);
        let symbol = self.add_symbol(None, self.site.unit.fresh_name(&name), Storage::Region, span);
        self.symbols[symbol.0].ty = Type { is_const: false, ..self.ty(&call.ty) };
        let body = self.inside(index, |this| {
            let mut body = this.parameters(function, arguments, values)?;
            body.extend(this.statements(stages::statements_of(function))?);
            body.extend(this.hoisted(result)?);
            let target = this.node(ExprKind::Variable(symbol), &call.ty, call.extent);
            let assignment = ExprKind::Assign(None, target.into(), this.expr(result)?.into());
            let kind = StmtKind::Expr(this.node(assignment, &call.ty, call.extent));
            body.push(Stmt { kind, span, label: None });
            Ok(body)
        })?;
        let body = Stmt { kind: StmtKind::Block(body), span, label: None };
        let mut writes = false;
        body.walk(&mut |node| writes |= !self.is_read_only(node, first));
        if writes {
            // C leaves its order among the other operands to the compiler.
            return Err(self.refusal(
                call.extent,
                "the call has a side effect",
                "make it a statement",
            ));
        }
        self.inlining.results.insert(call.extent, symbol);
        self.unspellable.insert(call.extent.start);
        match function.body.has_loop() {
            true => self.inlining.has_inner_loops = true,
            false => self.inlining.has_accessors = true,
        }
        Ok(vec![Stmt { kind: StmtKind::Declare(symbol, Vec::new()), span, label: None }, body])
    }

    /// Whether the argument may be evaluated at each use of the parameter instead.
    fn can_substitute(&mut self, parameter: EntityId, value: &Expr) -> bool {
        let ty = &self.program.entity(parameter).ty;
        let mut nodes = 0;
        value.walk(&mut |_| nodes += 1);
        let fits = match ty.kind {
            TyKind::Record(_) => self.ty(ty).is_same_as(&value.ty),
            _ => self.takes(ty, value),
        };
        fits && nodes <= MOST_NODES
            && !ty.qualifiers.is_volatile
            && self.only_reads(value, usize::MAX)
    }

    fn converted(&mut self, value: Expr, wanted: &Type) -> Option<Expr> {
        let is_address =
            matches!(value.ty.kind, TypeKind::Pointer(_)) && wanted.stands_for(&value.ty);
        if is_address || (value.ty.bytes().is_some() && value.has_type(wanted)) {
            return Some(value);
        }
        let name = wanted
            .specifier()
            .filter(|_| wanted.bytes().is_some() && value.ty.bytes().is_some())?;
        let span = value.span;
        let kind = ExprKind::Cast(name.into(), value.into());
        Some(Expr { id: self.new_id(), kind, ty: wanted.clone(), span, spelling: None })
    }

    /// Notes whether a new helper only reads.
    pub(super) fn judge_helper(&mut self, id: FunctionId) {
        let mut reads = true;
        for stmt in &self.helpers[id.0].body {
            stmt.walk(&mut |node| reads &= self.is_read_only(node, usize::MAX));
        }
        self.inlining.reading_helpers.extend(reads.then_some(id));
    }

    fn only_reads(&self, expr: &Expr, first_own: usize) -> bool {
        let mut reads = true;
        expr.walk(&mut |node| reads &= self.is_read_only(node, first_own));
        reads
    }

    /// Whether a node changes at most a helper's variables, and the region's from `first_own` on.
    fn is_read_only(&self, node: &Expr, first_own: usize) -> bool {
        let is_own = |SymbolId(id)| match self.symbols[id].storage {
            Storage::Helper => true,
            Storage::Region => id >= first_own,
            _ => false,
        };
        match &node.kind {
            ExprKind::Assign(_, target, _) | ExprKind::Step { target, .. } => {
                holder(target).is_some_and(is_own)
            }
            ExprKind::Call(Callee::Helper(id), _) => self.inlining.reading_helpers.contains(id),
            _ => !node.stores(),
        }
    }
}

/// Whether nothing in a whole expression is assigned but by its outermost operator, so that it
/// cannot matter when a call reads.
pub(super) fn is_calm(whole: &Term) -> bool {
    let writes = &mut |part: &Term| {
        matches!(part.kind, TermKind::Assign(..) | TermKind::Step { .. } | TermKind::Statements(_))
    };
    !whole.operands().into_iter().any(|operand| operand.any(writes))
}

/// Adds the calls that are made whenever the term is evaluated, each after those in its arguments.
fn certain_calls<'t>(term: &'t Term, calls: &mut Vec<&'t Term>) {
    match &term.kind {
        TermKind::Conditional(first, ..)
        | TermKind::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Comma, first, _) => {
            certain_calls(first, calls)
        }
        TermKind::SizeOf(..) | TermKind::Statements(_) | TermKind::Other(..) => {}
        _ => term.operands().into_iter().for_each(|operand| certain_calls(operand, calls)),
    }
    calls.extend(matches!(term.kind, TermKind::Call(..)).then_some(term));
}

/// The variable that an lvalue is, or is a part of.
fn holder(lvalue: &Expr) -> Option<SymbolId> {
    match &lvalue.kind {
        ExprKind::Variable(symbol) => Some(*symbol),
        ExprKind::Member { base, arrow: false, .. } => holder(base),
        ExprKind::Index(base, _) if matches!(base.ty.kind, TypeKind::Array(..)) => holder(base),
        _ => None,
    }
}
