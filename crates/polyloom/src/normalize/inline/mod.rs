//! The bodies of a region's helpers take the place of their calls, so that their loops can be fused
//! or tiled with the region's, and what they read can be packed, contracted and held in registers.
//!
//! ```c
//! blur(n, a, t);            →    { for (int i_7 = 0; i_7 < n; i_7++) t[i_7] = …; }
//! x = at(a, i) + 1;         →    x = a[2 * i] + 1;
//! x = dot(a, b) + 1;        →    { double dot_8; { …; dot_8 = sum_9; } x = dot_8 + 1; }
//! ```
//!
//! `front::callees` says which functions are worth it. Each copy of a body has its own variables,
//! and is itself searched for calls. A value is inlined only where its order among the other
//! operands cannot matter: it writes nothing, and neither do they. In loops, `expansion` then takes
//! the calls that are left.

mod addresses;
mod aliases;
mod constants;
mod copy;
mod expansion;
mod fields;
mod prune;
mod returns;

pub(super) use prune::run as prune;

use super::canonical::replace_aggregates;
use super::limits;
use super::unswap::Swaps;
use crate::front::callees::{Accessor, Role};
use crate::front::preprocess::FileKind;
use crate::front::site::Site;
use crate::ir::effects::{Effects, UseKind, has_effect};
use crate::ir::program::Function;
use crate::ir::region::{FunctionId, Helper, Region, Storage, SymbolId};
use crate::ir::syntax::Symbols;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
use copy::{Copier, takes};
use std::mem::take;

/// Of an argument that is copied to each use of its parameter.
const MOST_NODES: usize = 64;
/// Getters that call each other several times multiply.
const MOST_GETTER_CALLS: usize = 2000;

/// A region with the bodies of functions in place of their calls.
#[derive(Default)]
pub struct Inlined {
    pub region: Region,
    /// Those that the functions are passed, and that could give up their storage.
    pub temporaries: Vec<SymbolId>,
    /// Whether the region tells more than the functions know on their own: a loop runs theirs or
    /// swaps their pointers, or a constant argument simplifies them.
    pub adds_context: bool,
    /// Whether an inlined function has a nest so deep that its own plan may gain much.
    pub has_deep_nests: bool,
    /// Whether all that is inlined is without loops.
    pub has_only_accessors: bool,
    /// The variables that calls in loops are passed, or declare.
    lent: Symbols,
}

/// Whether the region calls a function that may be worth inlining.
pub fn has_calls(site: Site, region: &Region) -> bool {
    let mut roles = region.helpers.iter().map(|helper| site.unit.roles[helper.origin]);
    roles.any(|role| role.has_nest || role.accessor.is_some()) || expansion::may_apply(region)
}

/// Leaves the `swaps` for their own pass. Fails if the region grows too large, or a copy cannot be
/// made.
pub fn run(site: Site, region: Region, swaps: &Swaps) -> Option<Inlined> {
    inlined(site, region, swaps, false)
}

/// Likewise, and with the `expansion` of the other calls in loops, unless that fails.
pub fn run_and_expand(site: Site, region: Region, swaps: &Swaps) -> Option<Inlined> {
    let expanded =
        expansion::may_apply(&region).then(|| inlined(site, region.clone(), swaps, true));
    expanded.flatten().or_else(|| run(site, region, swaps))
}

fn inlined(site: Site, mut region: Region, swaps: &Swaps, expands: bool) -> Option<Inlined> {
    let mut body = take(&mut region.body);
    let (found, swapped, has_nests, loop_depth, getter_calls, statements) = Default::default();
    let (wanted, has_expanded, expanded_statements) = Default::default();
    let addressed = Effects::of_statements(&region, &body).addressed;
    let mut pass = Inliner {
        site,
        swaps,
        region,
        found,
        swapped,
        has_nests,
        loop_depth,
        getter_calls,
        statements,
        expands,
        addressed,
        wanted,
        has_expanded,
        expanded_statements,
    };
    pass.list(&mut body)?;
    if expands {
        pass.expand_region(&mut body)?;
    }
    if pass.has_expanded {
        pass.found.compete_with_calls();
    }
    limits::check(&body, &mut 0).ok()?;
    pass.found.has_only_accessors &= !pass.has_nests;
    let mut region = Region { body, ..pass.region };
    if pass.has_nests {
        fields::unify(site, &mut region);
    }
    Some(Inlined { region, ..pass.found })
}

impl Inlined {
    /// The model of the region as written differs from this one, so it is tried where this fails.
    fn compete_with_calls(&mut self) {
        (self.adds_context, self.has_only_accessors) = (true, false);
    }

    /// Takes apart the small structs in its loops, and the small arrays that calls there were lent.
    pub(super) fn replace_aggregates(&mut self, site: Site) {
        if let Some(region) = replace_aggregates(site, &self.region, &self.lent) {
            self.region = region;
            self.compete_with_calls();
        }
    }

    /// Drops the helpers that nothing calls any longer. Absent if nothing could come of the region.
    pub(super) fn finish(mut self, had_swaps: bool) -> Option<Inlined> {
        let region = &mut self.region;
        prune::run(region, &mut self.temporaries);
        let passed = self.temporaries.iter().map(|id| &region.symbols[id.0]);
        region
            .unnamed
            .extend(passed.filter(|it| it.storage != Storage::Region).map(|it| it.name.clone()));
        self.temporaries
            .retain(|&id| region.symbol(id).temporary.as_ref().is_some_and(|it| it.is_confined));
        self.adds_context |= had_swaps;
        self.has_deep_nests |= had_swaps;
        self.has_only_accessors &= !had_swaps;
        (self.adds_context || self.has_only_accessors || !self.temporaries.is_empty())
            .then_some(self)
    }
}

struct Inliner<'a> {
    site: Site<'a>,
    swaps: &'a Swaps,
    region: Region,
    /// What has been inlined so far. Its `temporaries` are all the variables in the arguments.
    found: Inlined,
    /// The program's variables that the loops around the statement at hand swap.
    swapped: Vec<SymbolId>,
    has_nests: bool,
    loop_depth: usize,
    getter_calls: usize,
    /// How many have been copied.
    statements: usize,
    /// Whether `expansion` follows.
    expands: bool,
    /// The variables whose addresses the region or a copy takes.
    addressed: Symbols,
    /// For each helper, whether `expansion` takes its calls.
    wanted: Vec<bool>,
    has_expanded: bool,
    expanded_statements: usize,
}

impl<'a> Inliner<'a> {
    fn list(&mut self, list: &mut Vec<Stmt>) -> Option<()> {
        for mut stmt in take(list) {
            match stmt.kind {
                StmtKind::Declare(_, ref mut values) => {
                    if let [only] = &mut values[..] {
                        self.assigned_call(only, list)?;
                    }
                    let mut values = initial_values(&mut stmt);
                    let is_plain = values.len() == 1 || !values.iter().any(|value| writes(value));
                    for value in values.iter_mut().filter(|_| is_plain) {
                        self.whole(value, Some(list))?;
                    }
                }
                _ => self.statement(&mut stmt)?,
            }
            list.push(stmt);
        }
        Some(())
    }

    fn statement(&mut self, stmt: &mut Stmt) -> Option<()> {
        if self.swaps.contains(stmt) {
            return Some(());
        }
        match &mut stmt.kind {
            StmtKind::Expr(expr) => {
                let mut body = Vec::new();
                if !self.call_statement(expr, &mut body)? {
                    self.assigned_call(expr, &mut body)?;
                    self.whole(expr, Some(&mut body))?;
                    if body.is_empty() {
                        return Some(());
                    }
                    body.push(Stmt::made(StmtKind::Expr(expr.clone()), expr.span));
                }
                stmt.kind = StmtKind::Block(body);
                Some(())
            }
            StmtKind::Block(list) => self.list(list),
            StmtKind::For { init, condition, step, body } => {
                // No block can stand in the head of a loop.
                let starts = init.iter_mut().flat_map(|start| match start.kind {
                    StmtKind::Declare(..) => initial_values(start),
                    _ => start.expressions_mut(),
                });
                starts.chain(condition).chain(step).try_for_each(|expr| self.whole(expr, None))?;
                self.loop_body(body)
            }
            StmtKind::DoWhile(body, test) => {
                self.loop_body(body).and_then(|()| self.whole(test, None))
            }
            _ => {
                stmt.expressions_mut().into_iter().try_for_each(|expr| self.whole(expr, None))?;
                stmt.children_mut().into_iter().try_for_each(|child| self.statement(child))
            }
        }
    }

    fn loop_body(&mut self, body: &mut Stmt) -> Option<()> {
        let outer = self.swapped.len();
        self.swapped.extend(self.swaps.variables(body));
        self.loop_depth += 1;
        self.statement(body)?;
        self.loop_depth -= 1;
        self.swapped.truncate(outer);
        Some(())
    }

    /// Adds the body of the function that `expr` only calls, if that has a nest or is a setter.
    /// Says whether it did.
    fn call_statement(&mut self, expr: &Expr, body: &mut Vec<Stmt>) -> Option<bool> {
        let ExprKind::Call(Callee::Helper(id), arguments) = &expr.without_casts().kind else {
            return Some(false);
        };
        let (role, mut arguments) = (self.role(*id), arguments.clone());
        if self.is_elided(expr.without_casts()) {
            body.append(&mut self.instance(*id, arguments, None)?);
            return Some(true);
        } else if self.site.unit.roles[self.region.helpers[id.0].origin].has_nest {
            if self.is_shared(expr)
                || !role.has_nest
                || (role.repeats
                    && self.loop_depth == 0
                    && !self.region.helpers[id.0].needs_inlining)
            {
                return Some(false);
            }
        } else if role.accessor != Some(Accessor::Setter) || arguments.iter().any(writes) {
            return Some(false);
        }
        // Each argument is a whole expression, which cannot see the others.
        for argument in &mut arguments {
            self.whole(argument, (!role.has_nest).then_some(&mut *body))?;
        }
        body.append(&mut self.instance(*id, arguments, None)?);
        Some(true)
    }

    /// Whether it is a call that allocates or frees, which elision has to see. The order of its
    /// arguments must not matter.
    fn is_elided(&self, call: &Expr) -> bool {
        let ExprKind::Call(Callee::Helper(id), arguments) = &call.kind else { return false };
        let acts = |it: &Expr| writes(it) || !Effects::of(&self.region, it).writes.is_empty();
        let others = || arguments.iter().filter(|it| !self.is_steady(it));
        self.site.moves.elides_allocations
            && self.loop_depth == 0
            && self.role(*id).manages_memory
            && !arguments.iter().any(writes)
            && (!arguments.iter().any(acts) || others().count() == 1)
            && !self.is_shared(call)
    }

    fn is_shared(&self, call: &Expr) -> bool {
        self.region.shared_loops.iter().any(|it| it.span.contains(call.span))
    }

    /// Inlines the call of `sum += sweep(u)`, which may write since nothing else is evaluated.
    fn assigned_call(&mut self, expr: &mut Expr, before: &mut Vec<Stmt>) -> Option<()> {
        if let ExprKind::Assign(None, target, value) = &mut expr.kind
            && self.is_elided(value.without_casts())
            && !has_effect(&self.region, target)
            && self.keeps_its_place(target)
        {
            let mut call = &mut **value;
            while matches!(call.kind, ExprKind::Cast(..)) {
                call.spelling = None;
                call = call.operands_mut().pop()?;
            }
            let ExprKind::Call(Callee::Helper(id), arguments) = &call.kind else { return None };
            call.kind = self.reader(*id, arguments, call, before)?;
            (call.spelling, expr.spelling) = (None, None);
        } else if let ExprKind::Assign(operator, target, call) = &mut expr.kind
            && target.variable().is_some()
            && (operator.is_none() || self.is_steady(target))
            && let ExprKind::Call(Callee::Helper(id), arguments) = &call.kind
            && !self.region.helpers[id.0].summary.effects.writes.is_empty()
            && !arguments.iter().any(|it| has_effect(&self.region, it))
            && !self.is_shared(call)
            && matches!(
                self.role(*id),
                Role { accessor: Some(Accessor::Reader), repeats: false, .. }
            )
        {
            call.kind = self.reader(*id, arguments, call, before)?;
            (call.spelling, expr.spelling) = (None, None);
        }
        Some(())
    }

    /// Whether no call can make an lvalue another object.
    fn keeps_its_place(&self, lvalue: &Expr) -> bool {
        match &lvalue.kind {
            ExprKind::Member { base, arrow: false, .. } => self.keeps_its_place(base),
            ExprKind::Member { base, .. } | ExprKind::Unary(UnaryOp::Deref, base) => {
                self.is_steady(base)
            }
            _ => lvalue.variable().is_some(),
        }
    }

    /// Inlines the values of calls in an expression that is no part of another. Those that take
    /// statements to compute are inlined only if these can go `before` it.
    fn whole(&mut self, expr: &mut Expr, before: Option<&mut Vec<Stmt>>) -> Option<()> {
        if !expr.operands().into_iter().any(writes) {
            self.values(expr, before)?;
        }
        Some(())
    }

    /// Says whether anything was replaced.
    fn values(&mut self, expr: &mut Expr, mut before: Option<&mut Vec<Stmt>>) -> Option<bool> {
        use BinaryOp::{And, Comma, Or};
        let is_sequenced =
            matches!(expr.kind, ExprKind::Conditional(..) | ExprKind::Binary(And | Or | Comma, ..));
        let mut is_changed = false;
        for (at, operand) in expr.operands_mut().into_iter().enumerate() {
            is_changed |=
                self.values(operand, before.as_deref_mut().filter(|_| at == 0 || !is_sequenced))?;
        }
        if let ExprKind::Call(Callee::Helper(id), arguments) = &expr.kind {
            let accessor = self.role(*id).accessor;
            let mut kind = match accessor {
                Some(Accessor::Getter | Accessor::Chooser) => {
                    self.getter(*id, arguments, &expr.ty)?
                }
                _ => None,
            };
            // C leaves the order of a side effect among the other operands to the compiler.
            if let (None, Some(Accessor::Reader | Accessor::Chooser), Some(before)) =
                (&kind, accessor, before)
                && self.region.helpers[id.0].summary.effects.writes.is_empty()
                && Effects::of(&self.region, expr).writes.is_empty()
            {
                kind = Some(self.reader(*id, arguments, expr, before)?);
            }
            if let Some(kind) = kind {
                (expr.kind, is_changed) = (kind, true);
            }
        }
        expr.spelling.take_if(|_| is_changed);
        Some(is_changed)
    }

    /// What a getter returns, if each argument may be evaluated at each use of its parameter
    /// instead.
    fn getter(
        &mut self,
        id: FunctionId,
        arguments: &[Expr],
        wanted: &Type,
    ) -> Option<Option<ExprKind>> {
        self.getter_calls += 1;
        (self.getter_calls <= MOST_GETTER_CALLS).then_some(())?;
        let Helper { parameters, body, .. } = self.region.helpers[id.0].clone();
        // The model learns the range of an index that data decides only from an `if` on a variable.
        let is_loaded = |it: &Expr| {
            it.ty.as_integer().is_some() && it.any(&mut |it| matches!(it.kind, ExprKind::Index(..)))
        };
        let suits = |it: &Expr| {
            matches!(body[0].kind, StmtKind::Return(_))
                || !(arguments.iter().any(is_loaded) || writes(it))
        };
        let Some(mut value) = returns::value(&body, wanted).filter(suits) else {
            return Some(None);
        };
        let only_reads = |region: &Region, expr: &Expr| Effects::of(region, expr).writes.is_empty();
        let mut copier = Copier::new(self.site, &mut self.region);
        for (&parameter, value) in parameters.iter().zip(arguments) {
            let ty = copier.type_of(parameter)?;
            if let Some(null) = copier.null(&ty, value) {
                copier.bind(parameter, null);
                continue;
            }
            let is_function = matches!(ty.innermost().kind, TypeKind::Function(_));
            let fits = takes(&ty, value) || (is_function && !is_named(parameter, &body));
            if !fits || !is_small(value) || ty.is_volatile || !only_reads(copier.region, value) {
                return Some(None);
            }
            copier.bind(parameter, value.clone());
        }
        copier.expr(&mut value)?;
        self.values(&mut value, None)?;
        let is_number = wanted.bytes().is_some() && value.ty.bytes().is_some();
        let is_address =
            matches!(value.ty.kind, TypeKind::Pointer(_)) && wanted.stands_for(&value.ty);
        if !(is_number || is_address) || !only_reads(&self.region, &value) {
            return Some(None);
        }
        if is_number && !value.has_type(wanted) {
            value = value.cast(&wanted.specifier()?, wanted.clone());
        }
        self.note(id, arguments);
        self.found.has_only_accessors = true;
        Some(Some(value.kind))
    }

    /// Adds statements that compute a reader's value, and gives the variable that then holds it.
    fn reader(
        &mut self,
        id: FunctionId,
        arguments: &[Expr],
        call: &Expr,
        before: &mut Vec<Stmt>,
    ) -> Option<ExprKind> {
        let (site, span, first) = (self.site, call.span, self.region.symbols.len());
        let name = site
            .unit
            .fresh_name(&format!("{}_{first}", site.entity(self.function(id).entity).name));
        let ty = Type { is_const: false, ..call.ty.clone() };
        let holder = self.region.add_symbol(name, ty, Storage::Region, span);
        let target = Expr::at(ExprKind::Variable(holder), call.ty.clone(), span);
        let body = self.instance(id, arguments.to_vec(), Some(target))?;
        let kinds = [StmtKind::Declare(holder, Vec::new()), StmtKind::Block(body)];
        before.extend(kinds.map(|kind| Stmt::made(kind, span)));
        Some(ExprKind::Variable(holder))
    }

    /// A copy of a helper's statements for these arguments, which leaves its value in `result`.
    fn instance(
        &mut self,
        id: FunctionId,
        arguments: Vec<Expr>,
        result: Option<Expr>,
    ) -> Option<Vec<Stmt>> {
        self.note(id, &arguments);
        let (site, function) = (self.site, self.function(id));
        let Helper { parameters, mut body, .. } = self.region.helpers[id.0].clone();
        limits::check(&body, &mut self.statements).ok()?;
        self.region.shared_loops.extend(site.unit.shared_loops(function.body.extent));
        let mut are_steady: Vec<bool> =
            arguments.iter().map(|value| self.is_steady(value)).collect();
        // The block of a split stage comes last, and is set only by its allocation.
        let is_kept = |at: usize| {
            (function.parameters.get(at))
                .is_none_or(|&id| site.unit.uses.changes_within(id, function.extent).is_empty())
        };
        let (is_repeated, first) = (self.expands && self.loop_depth > 0, self.region.symbols.len());
        for (at, (&parameter, value)) in parameters.iter().zip(&arguments).enumerate() {
            let ty = &self.region.symbol(parameter).ty;
            are_steady[at] |= is_repeated
                && is_kept(at)
                && takes(ty, value)
                && !ty.is_volatile
                && (self.binds_address(parameter, value, &mut body)
                    || value.variable().is_some_and(|id| self.is_hidden(id)));
        }
        let (mut copier, mut start) = (Copier::new(site, &mut self.region), Vec::new());
        for (at, (&parameter, value)) in parameters.iter().zip(arguments).enumerate() {
            let ty = copier.type_of(parameter)?;
            let is_function = matches!(ty.innermost().kind, TypeKind::Function(_));
            match copier.null(&ty, &value) {
                _ if is_function && are_steady[at] && !is_named(parameter, &body) => {}
                _ if !is_kept(at) || ty.is_volatile => {
                    start.extend(copier.declarations(parameter, value, &body)?)
                }
                Some(null) => copier.bind(parameter, null),
                None if are_steady[at] && takes(&ty, &value) => copier.bind(parameter, value),
                None => start.extend(copier.declarations(parameter, value, &body)?),
            }
        }
        copier.body(&mut body)?;
        let is_specialized = copier.is_specialized;
        let mut body = self.without_returns(body, result)?;
        self.addressed
            .extend(Effects::of_statements(&self.region, start.iter().chain(&body)).addressed);
        self.found
            .lent
            .extend((first..self.region.symbols.len()).map(SymbolId).filter(|_| is_repeated));
        if site.moves.elides_allocations {
            self.list(&mut start)?;
        }
        self.list(&mut body)?;
        let depth = body.iter().map(nesting).max().unwrap_or(0);
        self.has_nests |= depth > 0;
        self.found.has_only_accessors |= depth == 0;
        self.found.has_deep_nests |= depth > 2;
        self.found.adds_context |= depth > 0 && (self.loop_depth > 0 || is_specialized);
        start.append(&mut body);
        Some(start)
    }

    /// The statements of a copy, which leave what they returned in `result`.
    fn without_returns(&mut self, body: Vec<Stmt>, result: Option<Expr>) -> Option<Vec<Stmt>> {
        let (mut start, mut flag) = (Vec::new(), None);
        let is_structured = returns::can_be_structured(&body);
        if !is_structured && returns::needs_flag(&body, 0) {
            let name = self.site.unit.fresh_name(&format!("done_{}", self.region.symbols.len()));
            let (zero, span) = (expansion::truth(false), body[0].span);
            let id = self.region.add_symbol(name, zero.ty.clone(), Storage::Region, span);
            let variable = flag.insert(Expr::at(ExprKind::Variable(id), zero.ty.clone(), span));
            start.push(Stmt::made(
                StmtKind::Declare(id, vec![variable.clone().assigned(zero)]),
                span,
            ));
        }
        let region = &mut self.region;
        let deliver = &mut |value: Expr| {
            let span = value.span;
            let expr = match result.clone() {
                Some(target) => {
                    let target = Expr { id: region.new_id(), ..target };
                    Expr { id: region.new_id(), ..target.assigned(value) }
                }
                None => Some(value).filter(|it| has_effect(&*region, it))?,
            };
            Some(Stmt::made(StmtKind::Expr(expr), span))
        };
        if is_structured {
            return returns::structured(body, deliver);
        }
        // Neither a compiler nor the model sees that one of the ways sets the result.
        if result.as_ref().is_some_and(|it| !matches!(it.ty.kind, TypeKind::Record(_))) {
            start.extend(deliver(Expr { span: body[0].span, ..expansion::truth(false) }));
        }
        start.extend(returns::flagged(&body, flag.as_ref(), false, deliver));
        Some(start)
    }

    /// Whether an argument has one value for as long as the call lasts.
    fn is_steady(&self, value: &Expr) -> bool {
        let site = self.site;
        match value.kind {
            ExprKind::Integer(..) | ExprKind::Constant(_) | ExprKind::Macro { .. } => true,
            ExprKind::Variable(symbol) => self.region.symbol(symbol).origin.is_some_and(|id| {
                let entity = site.entity(id);
                let is_private = site.unit.is_private(id) || self.swapped.contains(&id);
                entity.ty.is_array()
                    || entity.ty.is_const
                    || (entity.is_automatic() && !site.address_escapes(id) && is_private)
            }),
            _ => constants::is_constant(value) && is_small(value),
        }
    }

    /// Notes a function and variables that the text names, and the trees may no longer.
    fn note(&mut self, id: FunctionId, arguments: &[Expr]) {
        self.region.unnamed.push(self.site.entity(self.function(id).entity).name.to_string());
        for value in arguments {
            value.walk(&mut |node| self.found.temporaries.extend(node.variable()));
            if self.loop_depth > 0 {
                value.walk(&mut |node| self.found.lent.extend(node.variable()));
            }
        }
    }

    fn function(&self, id: FunctionId) -> &'a Function {
        &self.site.program.functions[self.region.helpers[id.0].origin]
    }

    /// Whether the helper's statements would do the same in this region, and lose nothing there.
    fn can_copy(&self, id: FunctionId) -> bool {
        let (Site { unit, stream, .. }, function, helper) =
            (self.site, self.function(id), &self.region.helpers[id.0]);
        let is_plain = stream.origins[function.body.extent.start].place != FileKind::Main
            || unit.check_directives(stream.span(function.extent)).is_ok();
        // The function's own loops may take the storage of an array that nothing else names.
        let may_shrink = |id: SymbolId| {
            let (entity, mut uses) = (self.site.entity(id), unit.uses.of(id).iter());
            entity.ty.is_array()
                && !entity.is_exposed
                && entity.initializer.is_none()
                && uses.all(|one| {
                    function.extent.holds(one.at)
                        || matches!(one.kind, UseKind::Test | UseKind::Free)
                })
        };
        is_plain && helper.is_portable && !self.site.outer_names(function).any(may_shrink)
    }

    /// What the helper can be inlined as in this region.
    fn role(&self, id: FunctionId) -> Role {
        let (unit, function, helper) =
            (self.site.unit, self.function(id), &self.region.helpers[id.0]);
        if !self.can_copy(id) || !returns::can_be_structured(&helper.body) {
            return Role::default();
        }
        let (role, is_shared) =
            (unit.roles[helper.origin], unit.shared_loops(function.body.extent).next().is_some());
        Role { accessor: role.accessor.filter(|_| !is_shared), ..role }
    }
}

/// Whether the expression has an assignment of its own. What its calls do does not count.
fn writes(expr: &Expr) -> bool {
    expr.any(&mut |part| matches!(part.kind, ExprKind::Assign(..) | ExprKind::Step { .. }))
}

fn is_small(expr: &Expr) -> bool {
    let mut nodes = 0;
    expr.walk(&mut |_| nodes += 1);
    nodes <= MOST_NODES
}

fn is_named(id: SymbolId, body: &[Stmt]) -> bool {
    let mut is_named = false;
    body.iter().for_each(|it| it.walk(&mut |node| is_named |= node.variable() == Some(id)));
    is_named
}

/// The most loops around any place in the statement, itself included.
fn nesting(stmt: &Stmt) -> usize {
    usize::from(stmt.is_loop()) + stmt.children().into_iter().map(nesting).max().unwrap_or(0)
}

fn initial_values(declaration: &mut Stmt) -> Vec<&mut Expr> {
    declaration.expressions_mut().into_iter().flat_map(|it| it.operands_mut().pop()).collect()
}
