//! Calls that return a new block, from the C library or from a wrapper around it.

use super::scan::Scan;
use super::uses::Fate;
use crate::front::library;
use crate::front::preprocess::Extent;
use crate::front::syntax::{EntityId, Function, StatementKind, Term, TermKind};
use crate::ir::tree::BinaryOp;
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
}

/// Something that an allocation names.
#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub entity: EntityId,
    /// Whether its value counts, not only its type.
    pub is_evaluated: bool,
}

/// A function that returns a new block, or a null pointer.
#[derive(Clone, Debug)]
pub struct Allocator {
    /// The positions of the parameters that give the size and do nothing else.
    sizes: Vec<usize>,
}

impl Scan<'_> {
    pub(super) fn allocation(&mut self, value: &Term) -> Option<Allocation> {
        let call = value.without_casts();
        let TermKind::Call(callee, arguments) = &call.kind else { return None };
        let name = library::name_of(callee, self.program, self.stream);
        let positions = match name {
            Some(name) => library::size_arguments(name)?.to_vec(),
            None => self.summary(callee)?.allocator.as_ref()?.sizes.clone(),
        };
        let mut names = Vec::new();
        let is_repeatable = call.operands().into_iter().all(|term| collect_names(term, &mut names));
        let sizes = positions.iter().filter_map(|&at| arguments.get(at)).filter(|_| is_repeatable);
        let lowers = &mut |term: &Term| {
            use BinaryOp::{Add, Eq, Gt, Mul, Ne};
            matches!(term.kind, TermKind::Binary(op, ..) if ![Add, Mul, Gt, Eq, Ne].contains(&op))
        };
        let is_aligned = name.is_some() && positions == [1];
        Some(Allocation {
            call: call.extent,
            sizes: sizes.map(|size| size.extent).collect(),
            alignment: arguments.first().filter(|_| is_aligned).map(|first| first.extent),
            is_monotone: !is_aligned && !call.any(lowers),
            names,
        })
    }

    /// Recognises a wrapper such as `xmalloc`, once its body has been scanned.
    pub(super) fn allocator(&mut self, function: &Function) -> Option<Allocator> {
        let mut results = Vec::new();
        function.body.walk(&mut |statement| {
            if let StatementKind::Return(Some(result)) = &statement.kind {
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
        Some(Allocator { sizes })
    }

    fn only_holds_blocks(&self, id: EntityId, function: &Function) -> bool {
        let entity = self.program.entity(id);
        let is_local = entity.is_automatic() && !function.parameters.contains(&id);
        is_local
            && self.uses.of(id).iter().all(|one| match one.fate {
                Fate::Return => one.through,
                fate if one.through => !fate.spreads(),
                fate => matches!(fate, Fate::Load | Fate::Clear | Fate::Allocate | Fate::Measure),
            })
    }

    /// The parameters that give the size, if the wrapper only allocates and handles a failure.
    fn size_parameters(
        &self,
        function: &Function,
        allocation: &Allocation,
        block: Option<EntityId>,
    ) -> Option<Vec<usize>> {
        let fates = block.map(|id| self.uses.fates_through(id)).unwrap_or_default();
        let is_untouched = fates.iter().all(|fate| matches!(fate, Fate::Test | Fate::Return));
        let names_block = |term: &Term| {
            term.any(&mut |part| block.is_some() && self.program.variable_of(part) == block)
        };
        let is_size = |id: &EntityId| {
            let is_named = allocation.names.iter().any(|name| name.entity == *id);
            is_named && self.program.entity(*id).ty.as_integer().is_some()
        };
        // Only the call itself may look at a size, or code that runs when the call has failed.
        let mut readers = vec![allocation.call];
        for statement in function.body.children() {
            match &statement.kind {
                StatementKind::Declaration(declared, _)
                    if declared.iter().all(|&id| Some(id) == block) => {}
                StatementKind::If(test, handler, None) => {
                    let (failure, rest) = self.null_test(test, block?)?;
                    readers.extend(rest.into_iter().chain([handler.extent]));
                    (!failure.has_effect() || failure.extent.contains(allocation.call))
                        .then_some(())?;
                }
                StatementKind::Term(term) if names_block(term) => {}
                StatementKind::Return(_) => {}
                _ => return None,
            }
        }
        let is_hidden = |&id: &EntityId| {
            let is_elsewhere = |at| !readers.iter().any(|reader| reader.holds(at));
            !self.uses.of(id).iter().any(|one| is_elsewhere(one.at))
        };
        let is_simple =
            is_untouched && function.parameters.iter().filter(|id| is_size(id)).all(is_hidden);
        (is_simple && allocation.is_monotone && !allocation.sizes.is_empty()).then_some(())?;
        Some(function.parameters.iter().positions(is_size).collect())
    }

    /// The part of `test` that holds if `block` is null, where the rest runs only after that.
    fn null_test<'t>(&self, test: &'t Term, block: EntityId) -> Option<(&'t Term, Option<Extent>)> {
        if let TermKind::Binary(BinaryOp::And, left, right) = &test.kind {
            let (failure, rest) = self.null_test(left, block)?;
            return Some((failure, Some(rest.unwrap_or(right.extent).to(right.extent))));
        }
        let pointer = test.null_tested()?;
        let variable = match &pointer.kind {
            TermKind::Assign(None, target, _) => target,
            _ => pointer,
        };
        (self.program.variable_of(variable) == Some(block)).then_some((test, None))
    }
}

/// Whether the term can be evaluated again: it reads only variables, and changes nothing.
fn collect_names(term: &Term, names: &mut Vec<Name>) -> bool {
    match &term.kind {
        TermKind::Name(entity) => names.push(Name { entity: *entity, is_evaluated: true }),
        TermKind::SizeOf(_, Some(operand)) => {
            operand.walk(&mut |part| {
                if let TermKind::Name(entity) = part.kind {
                    names.push(Name { entity, is_evaluated: false });
                }
            });
            return !operand.has_effect();
        }
        TermKind::Other(_, operands) if operands.is_empty() => {}
        _ if term.is_computation() => {}
        _ => return false,
    }
    term.operands().into_iter().all(|operand| collect_names(operand, names))
}
