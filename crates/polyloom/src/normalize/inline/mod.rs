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
mod instances;
mod prune;
mod returns;
mod values;

pub(super) use prune::run as prune;

use super::canonical::replace_aggregates;
use super::limits;
use super::unswap::Swaps;
use crate::front::callees::{Accessor, Role};
use crate::front::preprocess::FileKind;
use crate::front::site::Site;
use crate::ir::effects::{Effects, UseKind, has_effect};
use crate::ir::program::Function;
use crate::ir::region::{FunctionId, Region, Storage, SymbolId};
use crate::ir::syntax::Symbols;
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use std::mem::take;

/// Of an argument that is copied to each use of its parameter.
const MOST_NODES: usize = 64;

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

fn initial_values(declaration: &mut Stmt) -> Vec<&mut Expr> {
    declaration.expressions_mut().into_iter().flat_map(|it| it.operands_mut().pop()).collect()
}
