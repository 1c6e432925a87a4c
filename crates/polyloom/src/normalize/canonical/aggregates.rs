//! Scalar replacement of the small structs and arrays that loops compute with.
//!
//! ```c
//! vec v = p[i]; v.x += 1; q[k++] = v;
//!     →    x = p[i].x; y = p[i].y; x += 1; at = k++; q[at].x = x; q[at].y = y;
//! ```
//!
//! Copies of whole structs become copies of their fields, and the short loops over a small array are
//! written out. Then `scalars` gives each field and element a variable, and `copies` drops those that
//! only repeat another. A struct with padding stays whole if one is stored to memory, where those
//! bytes could be seen.

use super::edit::{self, literal};
use super::{Pass, copies, scalars, short_loops};
use crate::front::builds::BuildAssumptions;
use crate::front::site::Site;
use crate::ir::effects::Effects;
use crate::ir::region::{Region, Storage, SymbolId};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use crate::normalize::records::{self, is_record};
use itertools::Itertools;

/// Also takes apart those of the `arrays` that are small. Absent if there is nothing to replace.
pub fn replace_aggregates(site: Site, source: &Region, arrays: &Symbols) -> Option<Region> {
    let (mut pass, mut body) = (Pass::new(site.unit, source), source.body.clone());
    body.iter_mut().for_each(edit::brace);
    let repeated = body.iter().filter(|it| it.has_loop()).cloned().collect_vec();
    let is_meant = |&id: &SymbolId| is_record(&source.symbol(id).ty) || arrays.contains(&id);
    pass.steered = (pass.written(&repeated).into_iter())
        .filter(|&id| is_meant(&id) && scalars::is_small(&pass, id))
        .collect();
    (!pass.steered.is_empty()).then_some(())?;

    let mut stores_padding = false;
    for stmt in &body {
        stmt.walk(&mut |node| {
            stores_padding |= syntax::target(node).is_some_and(|target| {
                is_record(&target.ty)
                    && !scalars::root(target).is_some_and(|id| pass.steered.contains(&id))
                    && records::unpadded_size(site, &target.ty).is_none()
            })
        });
    }
    let assumptions = BuildAssumptions::new(site);
    let mut splitter = Splitter { pass: &mut pass, site, assumptions, stores_padding };
    splitter.list(&mut body);
    let checks = splitter.assumptions.checks(source.span).ok()?;
    let all = source.build_checks.iter().cloned().chain(checks);
    pass.region.build_checks = all.unique_by(|it| it.test.clone()).collect();

    pass.apply(&mut body, short_loops::run);
    let first = SymbolId(pass.region.symbols.len());
    scalars::run(&mut pass, &mut body);
    (pass.region.symbols.len() > first.0).then_some(())?;
    copies::propagate(&pass, &mut body, first);
    Some(pass.finished(body))
}

struct Splitter<'p, 'a, 's> {
    pass: &'p mut Pass<'a>,
    site: Site<'s>,
    assumptions: BuildAssumptions<'s>,
    stores_padding: bool,
}

impl Splitter<'_, '_, '_> {
    fn list(&mut self, list: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(list) {
            edit::lists(&mut stmt).into_iter().for_each(|inner| self.list(inner));
            let is_simple = matches!(stmt.kind, StmtKind::Expr(_) | StmtKind::Declare(..));
            let expressions = stmt.expressions();
            if !is_simple || stmt.label.is_some() || !expressions.iter().any(|it| is_record(&it.ty))
            {
                list.push(stmt);
                continue;
            }
            list.extend(stmt.declared().iter().map(|&id| edit::declare(id)));
            for expr in expressions {
                list.extend(self.copy(expr).unwrap_or_else(|| vec![edit::statement(expr.clone())]));
            }
        }
    }

    /// The statements that stand for the assignment of one struct to another.
    fn copy(&mut self, expr: &Expr) -> Option<Vec<Stmt>> {
        let ExprKind::Assign(None, target, source) = &expr.kind else { return None };
        (is_record(&target.ty) && syntax::is_lvalue(source)).then_some(())?;
        let is_padded = records::unpadded_size(self.site, &target.ty).is_none();
        let effects = [target, source].map(|it| Effects::of(&self.pass.region, it));
        let has_acting_call =
            effects.iter().any(|it| !it.calls.is_empty() && !it.writes.is_empty());
        (!(is_padded && self.stores_padding || has_acting_call)).then_some(())?;

        let (mut places, mut statements) = ([target, source].map(|it| Expr::clone(it)), Vec::new());
        let written = scalars::root(target).filter(|id| {
            !self.pass.addressed.contains(id) && !self.pass.region.symbol(*id).address_escapes
        });
        places.iter_mut().try_for_each(|place| self.settle(place, written, &mut statements))?;
        let [targets, sources] = places.map(|place| {
            let mut all = Vec::new();
            self.fields(place, &mut all).map(|()| all)
        });
        let pairs = targets?.into_iter().zip(sources?);
        statements.extend(pairs.map(|(to, from)| edit::statement(to.assigned(from))));
        Some(statements)
    }

    /// Puts in variables those subscripts and pointers of a place that could differ from one field
    /// to the next. `written` is the variable that is stored to, if only its name leads there.
    fn settle(
        &mut self,
        place: &mut Expr,
        written: Option<SymbolId>,
        out: &mut Vec<Stmt>,
    ) -> Option<()> {
        let span = place.span;
        place.spelling = None;
        for operand in place.operands_mut() {
            if operand.ty.is_array() || is_record(&operand.ty) {
                syntax::is_lvalue(operand).then(|| self.settle(operand, written, out))??;
                continue;
            }
            let varies = &mut |node: &Expr| match (node.variable(), written) {
                _ if node.stores() || matches!(node.kind, ExprKind::Call(..)) => true,
                (id, Some(_)) => id == written,
                (Some(id), None) => !node.ty.is_array() && !self.pass.is_hidden(id),
                (None, None) => !node.is_computation(),
            };
            if operand.any(varies) {
                let (ty, region) = (operand.ty.decayed(), &mut self.pass.region);
                (self.site.can_declare(&ty) && ty.lengths().next().is_none()).then_some(())?;
                let name = self.site.unit.fresh_name(&format!("at{}", region.symbols.len()));
                let id = region.add_symbol(name, ty, Storage::Region, span);
                let value = std::mem::replace(operand, self.pass.variable(id));
                out.push(Stmt::made(
                    StmtKind::Declare(id, vec![operand.clone().assigned(value)]),
                    span,
                ));
            }
        }
        Some(())
    }

    /// Adds the numbers and pointers that an object is made of.
    fn fields(&mut self, whole: Expr, all: &mut Vec<Expr>) -> Option<()> {
        let (site, span) = (self.site, whole.span);
        match &whole.ty.kind {
            TypeKind::Array(element, length) => {
                let ExprKind::Integer(count @ 1.., _) = length.as_ref()?.kind else { return None };
                (0..count).try_for_each(|at| {
                    let kind = ExprKind::Index(whole.clone().into(), literal(at).into());
                    self.fields(Expr::at(kind, Type::clone(element), span), all)
                })
            }
            TypeKind::Record(_) => {
                let (layout, definition) = records::plain(site, &whole.ty)?;
                (definition.end <= site.extent().start).then_some(())?;
                self.assumptions.rely_on(definition).ok()?;
                layout.members.iter().try_for_each(|member| {
                    site.check_name(&member.name, span).ok()?;
                    self.assumptions.rely_on_member(&whole, member).ok()?;
                    let (base, field) = (whole.clone().into(), member.name.clone());
                    let kind = ExprKind::Member { base, field, arrow: false };
                    let ty = self.admitted(&member.ty)?;
                    self.fields(Expr::at(kind, ty, span), all)
                })
            }
            _ => {
                all.push(whole);
                (all.len() as i128 <= scalars::MOST_ELEMENTS).then_some(())
            }
        }
    }

    /// A type of the program as the region has it.
    fn admitted(&mut self, ty: &Type) -> Option<Type> {
        let kind = match &ty.kind {
            TypeKind::Pointer(target) => TypeKind::Pointer(self.admitted(target)?.into()),
            TypeKind::Array(element, length) => {
                let length = literal(self.site.evaluator().value(length.as_ref()?)?);
                TypeKind::Array(self.admitted(element)?.into(), Some(length.into()))
            }
            TypeKind::Function(_) | TypeKind::Other => return None,
            other => other.clone(),
        };
        self.assumptions.note_type(ty);
        let spelling = ty.written.and_then(|at| self.site.type_spelling(at));
        Some(Type { spelling, ..Type::plain(kind).with(ty.qualifiers()) })
    }
}
