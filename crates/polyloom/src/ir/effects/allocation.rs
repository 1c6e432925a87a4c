//! Calls that return a new block, from the C library or from a wrapper around it.

use super::scan::Scan;
use super::uses::UseKind;
use crate::ir::effects::has_effect;
use crate::ir::library;
use crate::ir::program::{Function, Program};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Extent, StmtKind};
use itertools::Itertools;

#[derive(Clone, Debug)]
pub struct Allocation {
    pub call: Extent,
    /// The arguments that give the size. Empty unless they may be made smaller, and the call be
    /// made again, with no other effect.
    pub sizes: Vec<Extent>,
    /// The alignment, of which the size must be a multiple.
    pub alignment: Option<Extent>,
    /// Whether the sizes are only added and multiplied, so that 1 for each variable is harmless.
    is_monotone: bool,
    pub names: Vec<Name>,
    /// Whether nothing has stored a value in the block.
    pub is_unset: bool,
}

/// Something that an allocation names.
#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub entity: SymbolId,
    /// Whether its value counts, not only its type.
    pub is_evaluated: bool,
}

/// A function that returns a new block, or a null pointer.
#[derive(Clone, Debug)]
pub struct Allocator {
    /// The positions of the parameters that give the size and do nothing else.
    sizes: Vec<usize>,
    is_unset: bool,
}

impl Scan<'_> {
    pub(super) fn allocation(&mut self, value: &Expr) -> Option<Allocation> {
        let call = value.without_casts();
        let ExprKind::Call(callee, arguments) = &call.kind else { return None };
        let name = self.program.library_name(callee);
        let Allocator { sizes: positions, is_unset } = match name {
            Some(name) => Allocator {
                sizes: library::size_arguments(name)?.to_vec(),
                is_unset: name != "calloc",
            },
            None => self.passing(callee)?.allocator.clone()?,
        };
        let mut names = Vec::new();
        let is_repeatable =
            call.parts().into_iter().all(|term| collect_names(self.program, term, &mut names));
        let sizes = positions.iter().filter_map(|&at| arguments.get(at)).filter(|_| is_repeatable);
        let lowers = &mut |term: &Expr| {
            use BinaryOp::{Add, Eq, Gt, Mul, Ne};
            matches!(term.kind, ExprKind::Binary(op, ..) if ![Add, Mul, Gt, Eq, Ne].contains(&op))
        };
        let is_aligned = name.is_some() && positions == [1];
        Some(Allocation {
            call: call.extent,
            sizes: sizes.map(|size| size.extent).collect(),
            alignment: arguments.first().filter(|_| is_aligned).map(|first| first.extent),
            is_monotone: !is_aligned && !call.any(lowers),
            names,
            is_unset,
        })
    }

    /// Recognises a wrapper such as `xmalloc`, once its body has been scanned.
    pub(super) fn allocator(&mut self, function: &Function) -> Option<Allocator> {
        let mut results = Vec::new();
        function.body.each_statement(&mut |statement| {
            if let StmtKind::Return(Some(result)) = &statement.kind {
                results.push(result.without_casts());
            }
        });
        let (mut allocations, mut block) = (Vec::new(), None);
        for result in results.iter().filter(|result| !result.is_zero()) {
            match self.program.variable_of(result) {
                Some(id) if self.only_holds_blocks(id, function) => {
                    allocations
                        .extend(self.uses.allocations.get(&id).into_iter().flatten().cloned());
                    block = Some(id);
                }
                _ => allocations.push(self.allocation(result)?),
            }
        }
        let sizes = match &allocations[..] {
            [] if block.is_none() => return None,
            [only] => self.size_parameters(function, only, block).unwrap_or_default(),
            _ => Vec::new(),
        };
        let is_unset = !sizes.is_empty() && allocations.iter().all(|it| it.is_unset);
        Some(Allocator { sizes, is_unset })
    }

    fn only_holds_blocks(&self, id: SymbolId, function: &Function) -> bool {
        let entity = self.program.entity(id);
        let is_local = entity.is_automatic() && !function.parameters.contains(&id);
        is_local
            && self.uses.kinds_through(id).iter().all(|&it| it == UseKind::Return || !it.spreads())
            && self.uses.of(id).iter().all(|one| match one.kind {
                _ if one.through => true,
                kind => matches!(
                    kind,
                    UseKind::Load | UseKind::Clear | UseKind::Allocate | UseKind::Measure
                ),
            })
    }

    /// The parameters that give the size, if the wrapper only allocates and handles a failure.
    fn size_parameters(
        &self,
        function: &Function,
        allocation: &Allocation,
        block: Option<SymbolId>,
    ) -> Option<Vec<usize>> {
        let kinds = block.map(|id| self.uses.kinds_through(id)).unwrap_or_default();
        let is_untouched = kinds.iter().all(|kind| matches!(kind, UseKind::Test | UseKind::Return));
        let names_block = |term: &Expr| {
            term.any(&mut |part| block.is_some() && self.program.variable_of(part) == block)
        };
        let is_size = |id: &SymbolId| {
            let is_named = allocation.names.iter().any(|name| name.entity == *id);
            is_named && self.program.entity(*id).ty.as_integer().is_some()
        };
        // Only the call itself may look at a size, or code that runs when the call has failed.
        let mut readers = vec![allocation.call];
        for statement in function.body.children() {
            match &statement.kind {
                StmtKind::Declaration(declared, _)
                    if declared.iter().all(|&id| Some(id) == block) => {}
                StmtKind::If(test, handler, None) => {
                    let (failure, rest) = self.null_test(test, block?)?;
                    readers.extend(rest.into_iter().chain([handler.extent]));
                    (!has_effect(self.program, failure)
                        || failure.extent.contains(allocation.call))
                    .then_some(())?;
                }
                StmtKind::Expr(term) if names_block(term) => {}
                StmtKind::Return(_) => {}
                _ => return None,
            }
        }
        let is_hidden = |&id: &SymbolId| {
            let is_elsewhere = |at| !readers.iter().any(|reader| reader.holds(at));
            !self.uses.of(id).iter().any(|one| is_elsewhere(one.at))
        };
        let is_simple =
            is_untouched && function.parameters.iter().filter(|id| is_size(id)).all(is_hidden);
        (is_simple && allocation.is_monotone && !allocation.sizes.is_empty()).then_some(())?;
        Some(function.parameters.iter().positions(is_size).collect())
    }

    /// The part of `test` that holds if `block` is null, where the rest runs only after that.
    fn null_test<'t>(&self, test: &'t Expr, block: SymbolId) -> Option<(&'t Expr, Option<Extent>)> {
        if let ExprKind::Binary(BinaryOp::And, left, right) = &test.kind {
            let (failure, rest) = self.null_test(left, block)?;
            return Some((failure, Some(rest.unwrap_or(right.extent).to(right.extent))));
        }
        let pointer = test.null_tested()?;
        let variable = match &pointer.kind {
            ExprKind::Assign(None, target, _) => target,
            _ => pointer,
        };
        (self.program.variable_of(variable) == Some(block)).then_some((test, None))
    }
}

/// Whether the term can be evaluated again: it reads only variables, and changes nothing.
fn collect_names(program: &Program, term: &Expr, names: &mut Vec<Name>) -> bool {
    match &term.kind {
        ExprKind::Variable(entity) => names.push(Name { entity: *entity, is_evaluated: true }),
        ExprKind::SizeOf(_, Some(operand)) => {
            operand.each_part(&mut |part| {
                if let ExprKind::Variable(entity) = part.kind {
                    names.push(Name { entity, is_evaluated: false });
                }
            });
            return !has_effect(program, operand);
        }
        ExprKind::Other(_, operands) if operands.is_empty() => {}
        _ if term.is_computation() => {}
        _ => return false,
    }
    term.parts().into_iter().all(|operand| collect_names(program, operand, names))
}
