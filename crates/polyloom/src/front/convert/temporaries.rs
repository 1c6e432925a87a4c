//! Dead arrays, and how the text could give up their storage where the user asks for that.

use super::Converter;
use crate::diag::Span;
use crate::front::preprocess::{Extent, PragmaKind};
use crate::front::syntax::{Entity, EntityId, Statement, StatementKind, Term, TermKind};
use crate::ir::region::{Preamble, Shrinking, SymbolId, Temporary};
use crate::ir::tree::BinaryOp;

/// gcc warns of a block that is too small for its pointer, so an element up to this size stays.
const LARGEST_ELEMENT_KEPT: i128 = 65536;

impl Converter<'_> {
    pub(super) fn temporary(&mut self, id: EntityId) -> Option<Temporary> {
        let dead = self.site.dead_array(id)?;
        let entity = self.program.entity(id);
        let shrinking = match entity.ty.is_array() {
            _ if !dead.is_confined || entity.is_redeclared => None,
            true => self.shrink_declaration(id, entity),
            false => self.shrink_allocation(id, entity),
        };
        let is_fresh = dead.is_confined && !dead.persists && self.has_steady_size(id);
        let clearing = is_fresh.then(|| self.clearing(id)).flatten();
        let (persists, is_confined) = (dead.persists, dead.is_confined);
        Some(Temporary { persists, is_confined, shrinking, clearing })
    }

    fn shrink_declaration(&self, id: EntityId, entity: &Entity) -> Option<Shrinking> {
        // Any other mention, as in a type or a static assertion, may depend on its size.
        let before = Extent { start: entity.scope.start + 1, end: self.site.extent().start };
        let end = entity.scope.end.min(self.stream.tokens.len());
        let after = Extent { start: self.site.extent().end, end };
        let is_named = |part| self.program.named(self.stream, part).any(|named| named == id);
        let lengths: Vec<&Term> = entity.ty.lengths().collect();
        let is_plain = entity.initializer.is_none()
            && !lengths.is_empty()
            && lengths.iter().all(|length| length.is_formula());
        (is_plain && !is_named(before) && !is_named(after)).then_some(())?;
        let sizes = lengths.iter().map(|length| self.stream.own_span(length.extent));
        let variables = self.names(lengths.iter().flat_map(|it| self.variables(it)));
        Some(Shrinking {
            sizes: sizes.collect::<Option<_>>()?,
            least: "1".into(),
            is_constant: lengths.iter().all(|it| self.evaluator().value(it).is_some()),
            variables,
        })
    }

    fn shrink_allocation(&mut self, id: EntityId, entity: &Entity) -> Option<Shrinking> {
        let allocation = self.site.allocation(id).filter(|found| !found.sizes.is_empty())?;
        let element = self.evaluator().size_of(entity.ty.target()?);
        let least = match allocation.alignment {
            Some(alignment) => self.text(alignment)?.to_string(),
            None if element.is_some_and(|size| size <= LARGEST_ELEMENT_KEPT)
                && allocation.sizes.len() == 1 =>
            {
                format!("sizeof *{}", entity.name)
            }
            None => "1".into(),
        };
        let sizes = allocation.sizes.iter().map(|&size| self.stream.own_span(size));
        Some(Shrinking {
            sizes: sizes.collect::<Option<_>>()?,
            least,
            is_constant: false,
            variables: self.names(allocation.names.iter().map(|name| name.entity)),
        })
    }

    /// Whether the pointer has one allocation, whose arguments mean the same throughout the region.
    fn has_steady_size(&mut self, id: EntityId) -> bool {
        let declared = self.program.entity(id).scope.start;
        self.site.allocation(id).is_some_and(|allocation| {
            let mut names = allocation.names.iter().filter(|name| name.is_evaluated);
            !allocation.sizes.is_empty()
                && names
                    .all(|it| self.site.is_unchanged(it.entity, allocation.call.start, declared))
                && self.is_portable(allocation.call)
        })
    }

    fn variables(&self, term: &Term) -> Vec<EntityId> {
        let mut variables = Vec::new();
        term.walk(&mut |part| variables.extend(self.program.variable_of(part)));
        variables
    }

    fn names(&self, entities: impl Iterator<Item = EntityId>) -> Vec<String> {
        let entities = entities.map(|id| self.program.entity(id));
        entities.filter(|it| it.storage().is_some()).map(|it| it.name.to_string()).collect()
    }

    /// The statements just before the region that could as well run after it, the nearest first.
    pub(super) fn preamble(&mut self) -> Vec<Preamble> {
        let mut earlier: &[Statement] = &[];
        self.site.function.body.walk(&mut |statement| {
            if let StatementKind::Block(body) = &statement.kind
                && let Some(at) =
                    body.iter().position(|it| std::ptr::eq(it, &self.site.statements[0]))
            {
                earlier = &body[..at];
            }
        });
        earlier.iter().rev().map_while(|statement| self.as_preamble(statement)).collect()
    }

    fn as_preamble(&mut self, statement: &Statement) -> Option<Preamble> {
        let start = self.stream.own_span(statement.extent)?.start;
        let stretch = Span { start, end: self.stream.span(self.site.entry()).start };
        let pragmas = self.stream.pragmas_in(statement.extent.to(self.site.entry()));
        let is_ours = |kind| matches!(kind, PragmaKind::Begin | PragmaKind::Dead);
        let mut directives = self.stream.file.directives.iter();
        let is_pragma = |span: Span| pragmas.iter().any(|pragma| span.contains(pragma.span));
        (pragmas.iter().all(|pragma| is_ours(pragma.kind()))
            && directives
                .all(|it| !stretch.contains(it.span) || is_pragma(it.span) || it.name() == "line"))
        .then_some(())?;
        let (mut arrays, mut scalars, mut test) = (Vec::new(), Vec::new(), None);
        match &statement.kind {
            StatementKind::Declaration(declared, false) => {
                for &id in declared {
                    let entity = self.program.entity(id);
                    let is_number = entity.ty.target().is_none() && entity.initializer.is_none();
                    entity.is_automatic().then_some(())?;
                    match entity.initializer.as_deref() {
                        None if is_number && !entity.is_exposed => {
                            scalars.push(entity.name.to_string());
                        }
                        None => arrays.push(id),
                        Some(value) => arrays.push(self.allocated(id, value)?),
                    }
                }
            }
            StatementKind::Term(Term { kind: TermKind::Assign(None, target, value), .. }) => {
                arrays.push(self.allocated(self.program.variable_of(target)?, value)?);
            }
            StatementKind::If(condition, _, None) => {
                self.null_tests(condition, &mut arrays)?;
                test = Some(self.stream.own_span(condition.extent)?);
            }
            _ => return None,
        }
        let symbol = |&id: &EntityId| -> Option<SymbolId> {
            let is_steady = match self.program.entity(id).ty.is_array() {
                true => self.program.entity(id).ty.lengths().all(|it| self.is_repeatable(it)),
                false => self.has_steady_size(id),
            };
            self.symbol_ids.get(&id).copied().filter(|_| is_steady)
        };
        Some(Preamble {
            start,
            arrays: arrays.iter().map(symbol).collect::<Option<_>>()?,
            scalars,
            test,
        })
    }

    /// The pointer, if `value` is null or is its allocation.
    fn allocated(&self, pointer: EntityId, value: &Term) -> Option<EntityId> {
        let call = self.site.allocation(pointer)?.call;
        (value.is_zero() || value.without_casts().extent == call).then_some(pointer)
    }

    /// Adds the pointers in a test that holds only if one of them is null.
    fn null_tests(&self, test: &Term, pointers: &mut Vec<EntityId>) -> Option<()> {
        if let TermKind::Binary(BinaryOp::Or, left, right) = &test.kind {
            return self.null_tests(left, pointers).and(self.null_tests(right, pointers));
        }
        pointers.push(self.program.variable_of(test.null_tested()?)?);
        Some(())
    }
}
