//! What the code around a region does with its variables: which are live, which arrays are dead,
//! and how the text could give up their storage where the user asks for that.

use super::Admission;
use crate::diag::Span;
use crate::front::preprocess::PragmaKind;
use crate::ir::program::{Binding, Entity};
use crate::ir::region::{Preamble, Shrinking, Storage, SymbolId, Temporary};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use itertools::Itertools;

/// gcc warns of a block that is too small for its pointer, so an element up to this size stays.
const LARGEST_ELEMENT_KEPT: i128 = 65536;

const MAX_DEFINITION_DEPTH: usize = 32;

impl Admission<'_> {
    /// Fills in what the code around the region does with each symbol, also with those that
    /// definitions bring in.
    pub(super) fn add_facts(&mut self) {
        let (mut done, mut depth) = (0, 0);
        while done < self.region.symbols.len() {
            for index in std::mem::replace(&mut done, self.region.symbols.len())..done {
                let Some(id) = self.region.symbols[index].origin else { continue };
                if matches!(self.region.symbols[index].storage, Storage::Region | Storage::Helper) {
                    continue;
                }
                let definition = (depth < MAX_DEFINITION_DEPTH).then(|| self.definition(id));
                let temporary = self.temporary(id);
                let symbol = &mut self.region.symbols[index];
                symbol.address_escapes = self.site.address_escapes(id);
                symbol.live_after = self.site.is_live_after(id);
                symbol.owns_block = self.site.owns_block(id);
                symbol.ty.is_restrict =
                    symbol.ty.is_restrict && !self.site.may_share_with_parameter(id);
                symbol.definition = definition.flatten();
                symbol.temporary = temporary;
                let is_entrusted = |through| self.site.unit.uses.is_entrusted(id, through);
                self.region.trusts_exports |= (is_entrusted(false) && !symbol.address_escapes)
                    || (is_entrusted(true) && (symbol.owns_block || symbol.temporary.is_some()));
            }
            depth += 1;
        }
    }

    fn definition(&mut self, id: SymbolId) -> Option<Expr> {
        let entity = self.site.program.entity(id);
        if entity.ty.target().is_some() {
            return self.table_or_offset(id);
        }
        let (value, integer) = (entity.initializer.as_deref()?, entity.ty.as_integer()?);
        let at = entity.scope.start;
        let is_circular = value.any(&mut |part| self.site.program.variable_of(part) == Some(id));
        let holds = value.ty.as_integer().is_some() && self.site.is_unchanged(id, at, at);
        (holds && !is_circular && entity.binding == Binding::Fixed).then_some(())?;
        let expr = self.repeated(value)?;
        if value.ty.as_integer() == Some(integer) {
            return Some(expr);
        }
        let name = self.ty(&entity.ty).specifier()?;
        Some(self.numbered(expr.cast(&name, entity.ty.decayed())))
    }

    fn temporary(&mut self, id: SymbolId) -> Option<Temporary> {
        let dead = self.site.dead_array(id)?;
        let entity = self.site.program.entity(id);
        let shrinking = match entity.ty.is_array() {
            _ if !dead.is_confined || entity.is_redeclared => None,
            true => self.shrink_declaration(id, entity),
            false => self.shrink_allocation(id, entity),
        };
        let is_fresh = dead.is_confined && !dead.persists && self.has_steady_size(id);
        let clearing = is_fresh.then(|| self.context.clearing(id)).flatten();
        let clearing =
            clearing.and_then(|mut loops| self.statement(&mut loops, false).ok().map(|()| loops));
        let (persists, is_confined) = (dead.persists, dead.is_confined);
        let starts_empty = match entity.ty.is_array() {
            true => entity.initializer.is_none(),
            false => self.site.allocation(id).is_some_and(|it| it.is_unset),
        };
        let is_unset = starts_empty && is_confined && !persists;
        let declarations = entity.declarations.iter().flatten();
        let placement = declarations.flat_map(|&it| self.site.stream.placement(it)).collect();
        Some(Temporary { persists, is_confined, is_unset, shrinking, clearing, placement })
    }

    fn shrink_declaration(&self, id: SymbolId, entity: &Entity) -> Option<Shrinking> {
        // Any other mention, as in a type or a static assertion, may depend on its size.
        let mut others = (entity.scope.start + 1
            ..entity.scope.end.min(self.site.stream.tokens.len()))
            .filter(|&at| !self.site.holds(at));
        let is_named = others.any(|at| self.site.program.meaning(self.site.stream, at) == Some(id));
        let lengths: Vec<&Expr> = entity.ty.lengths().collect();
        let is_plain = entity.initializer.is_none()
            && !lengths.is_empty()
            && lengths.iter().all(|length| length.is_formula());
        (is_plain && !is_named).then_some(())?;
        let sizes = lengths.iter().map(|length| self.site.stream.own_span(length.extent));
        let variables = self.names(lengths.iter().flat_map(|it| self.variables(it)));
        Some(Shrinking {
            sizes: sizes.collect::<Option<_>>()?,
            least: "1".into(),
            is_constant: lengths.iter().all(|it| self.site.evaluator().value(it).is_some()),
            variables,
        })
    }

    fn shrink_allocation(&self, id: SymbolId, entity: &Entity) -> Option<Shrinking> {
        let allocation = self.site.allocation(id).filter(|found| !found.sizes.is_empty())?;
        let element = self.site.evaluator().size_of(entity.ty.target()?);
        let least = match allocation.alignment {
            Some(alignment) => self.site.text(alignment)?.to_string(),
            None if element.is_some_and(|size| size <= LARGEST_ELEMENT_KEPT)
                && allocation.sizes.len() == 1 =>
            {
                format!("sizeof *{}", entity.name)
            }
            None => "1".into(),
        };
        let sizes = allocation.sizes.iter().map(|&size| self.site.stream.own_span(size));
        Some(Shrinking {
            sizes: sizes.collect::<Option<_>>()?,
            least,
            is_constant: false,
            variables: self.names(allocation.names.iter().map(|name| name.entity)),
        })
    }

    /// Whether the pointer has one allocation, whose arguments mean the same throughout the region.
    fn has_steady_size(&self, id: SymbolId) -> bool {
        let declared = self.site.program.entity(id).scope.start;
        self.site.allocation(id).is_some_and(|allocation| {
            let mut names = allocation.names.iter().filter(|name| name.is_evaluated);
            !allocation.sizes.is_empty()
                && names
                    .all(|it| self.site.is_unchanged(it.entity, allocation.call.start, declared))
                && self.site.is_portable(allocation.call)
        })
    }

    fn variables(&self, expr: &Expr) -> Vec<SymbolId> {
        let mut variables = Vec::new();
        expr.each_part(&mut |part| variables.extend(self.site.program.variable_of(part)));
        variables
    }

    fn names(&self, entities: impl Iterator<Item = SymbolId>) -> Vec<String> {
        let entities = entities.map(|id| self.site.program.entity(id));
        entities.filter(|it| it.storage().is_some()).map(|it| it.name.to_string()).collect()
    }

    /// The statements just before the region that could as well run after it, the nearest first.
    pub(super) fn preamble(&self) -> Vec<Preamble> {
        let mut earlier: &[Stmt] = &[];
        self.site.function.body.each_statement(&mut |statement| {
            if let StmtKind::Block(body) = &statement.kind
                && let Some(at) =
                    body.iter().position(|it| std::ptr::eq(it, &self.site.statements[0]))
            {
                earlier = &body[..at];
            }
        });
        let site = self.site;
        let raised = site.statements.iter().filter(|it| site.moves.raised.contains(&it.extent));
        let all = earlier.iter().chain(raised).rev().filter(|_| !site.moves.is_copied);
        let start = site.stream.span(site.extent()).end;
        let test = self.steady_arrays(&site.moves.tested).map(|arrays| Preamble {
            start,
            arrays,
            scalars: Vec::new(),
            test: None,
        });
        let test = (!site.moves.tested.is_empty()).then_some(test);
        test.into_iter()
            .chain(all.map(|statement| self.as_preamble(statement)))
            .while_some()
            .collect()
    }

    fn as_preamble(&self, statement: &Stmt) -> Option<Preamble> {
        let start = self.site.stream.own_span(statement.extent)?.start;
        // Nothing stands between a raised statement and the region.
        let next = if self.site.skips(statement.extent.start) {
            statement.extent
        } else {
            self.site.entry()
        };
        let stretch = Span { start, end: self.site.stream.span(next).start };
        let pragmas = self.site.stream.pragmas_in(statement.extent.to(next));
        let is_ours = |kind| matches!(kind, PragmaKind::Begin | PragmaKind::Dead);
        let mut directives = self.site.stream.file.directives.iter();
        let is_pragma = |span: Span| pragmas.iter().any(|pragma| span.contains(pragma.span));
        (pragmas.iter().all(|pragma| is_ours(pragma.kind()))
            && directives.all(|it| !stretch.contains(it.span) || is_pragma(it.span)))
        .then_some(())?;
        let (mut arrays, mut scalars, mut test) = (Vec::new(), Vec::new(), None);
        match &statement.kind {
            StmtKind::Declaration(declared, false) => {
                for &id in declared {
                    let entity = self.site.program.entity(id);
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
            StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, value), .. }) => {
                arrays.push(self.allocated(self.site.program.variable_of(target)?, value)?);
            }
            StmtKind::If(condition, _, None) => {
                self.null_tests(condition, &mut arrays)?;
                test = Some(self.site.stream.own_span(condition.extent)?);
            }
            _ => return None,
        }
        Some(Preamble { start, arrays: self.steady_arrays(&arrays)?, scalars, test })
    }

    /// The region's symbols for some arrays, if their sizes mean the same throughout it.
    fn steady_arrays(&self, arrays: &[SymbolId]) -> Option<Vec<SymbolId>> {
        let symbol = |&id: &SymbolId| {
            let ty = &self.site.entity(id).ty;
            let is_steady = match ty.is_array() {
                true => ty.lengths().all(|it| self.site.is_repeatable(it)),
                false => self.has_steady_size(id),
            };
            self.symbols.get(&id).copied().filter(|_| is_steady)
        };
        arrays.iter().map(symbol).collect()
    }

    /// The pointer, if `value` is null or is its allocation.
    fn allocated(&self, pointer: SymbolId, value: &Expr) -> Option<SymbolId> {
        let call = self.site.allocation(pointer)?.call;
        (value.is_zero() || value.without_casts().extent == call).then_some(pointer)
    }

    /// Adds the pointers in a test that holds only if one of them is null.
    fn null_tests(&self, test: &Expr, pointers: &mut Vec<SymbolId>) -> Option<()> {
        if let ExprKind::Binary(BinaryOp::Or, left, right) = &test.kind {
            return self.null_tests(left, pointers).and(self.null_tests(right, pointers));
        }
        pointers.push(self.site.program.variable_of(test.null_tested()?)?);
        Some(())
    }
}
