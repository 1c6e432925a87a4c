//! Whether a region is worth the time that modelling and planning it take.
//!
//! Most loops of a real program are short or stand alone. A build that leaves polyloom switched on
//! pays for each plan twice, once to make it and once to compile it. So `polyloom cc` plans an
//! unmarked region only if it has a structure that usually gains a large factor.

use crate::cost::sizes;
use crate::cost::strides::{self, Motion};
use crate::diag::Refusal;
use crate::ir::region::Region;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{ExprKind, Stmt};
use crate::ir::types::{Float, Type, TypeKind};
use crate::model::Variables;
use crate::model::scop::{Access, Array, Scop, Statement};
use crate::model::writes::Writes;
use crate::options::{Goal, Options, Scheduler};
use crate::select::stop::Stop;
use crate::target::effort::{
    FEW_STATEMENTS, FEWEST_ELEMENTS, LARGEST_MODEL, MOST_PARAMETERS_TO_REORDER,
    MOST_RUNNING_SUBSCRIPTS, MOST_STATEMENTS_IN_A_SOLVER, MOST_STORES_TO_REORDER,
    WORK_FOR_LONG_BODIES,
};
use itertools::Itertools;
use polyloom_isl::Result;
use std::collections::BTreeMap;

/// With excess precision, the bits of a result depend on when the compiler stores it.
pub fn require_exact_types(region: &Region) -> std::result::Result<(), Stop> {
    let mut widened = None;
    for stmt in region.body.iter().filter(|_| region.dialect.excess_precision) {
        stmt.walk(&mut |node| match node.ty.kind {
            TypeKind::Float(float) | TypeKind::Complex(float) if float != Float::Extended => {
                widened.get_or_insert(node.span);
            }
            _ => {}
        });
    }
    widened.map_or(Ok(()), |span| {
        let reason = "this build computes with more precision than the type has";
        Err(Stop::Refused(Refusal::new(span, reason, "on x86, build with -msse2 -mfpmath=sse")))
    })
}

fn may_pass_over(options: &Options) -> bool {
    let seeks_speed = options.scheduler == Scheduler::Auto && options.goal == Goal::Speed;
    options.selective && seeks_speed && !options.reassociate
}

pub fn is_worth_modelling(region: &Region, options: &Options) -> bool {
    if !may_pass_over(options) || !options.serial {
        return true;
    }
    let loops = region.count_loops();
    let has_temporary = region.symbols.iter().any(|it| it.temporary.is_some() && is_large(&it.ty));
    let mut is_nest = |stmt: &Stmt| stmt.is_loop() && stmt.count_loops() > 1;
    let has_nest = region.body.iter().any(|stmt| stmt.any(&mut is_nest));
    loops > 1 && (has_temporary || has_nest && !is_tuned_by_hand(region))
}

/// Whether an object of this type may hold, or lead to, many elements.
fn is_large(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Record(_)) || typical_elements(ty) >= FEWEST_ELEMENTS
}

fn typical_elements(ty: &Type) -> f64 {
    match &ty.kind {
        TypeKind::Array(element, Some(length)) => {
            sizes::typical_length(length) * typical_elements(element)
        }
        TypeKind::Array(_, None) | TypeKind::Pointer(_) => FEWEST_ELEMENTS,
        _ => 1.0,
    }
}

/// Whether its subscripts are many running counters, which also makes it slow to model.
fn is_tuned_by_hand(region: &Region) -> bool {
    let counters = Writes::of(&region.body).counters;
    let mut running = Symbols::new();
    for stmt in &region.body {
        stmt.walk(&mut |node| {
            let steps = matches!(node.kind, ExprKind::Step { .. } | ExprKind::Assign(Some(_), ..));
            let is_index = steps && node.ty.as_integer().is_some();
            running.extend(syntax::assigned_variable(node).filter(|_| is_index));
        });
    }
    let variables = Variables::of(region);
    let subscripts = running.difference(&counters).filter(|&&id| variables.decides_address(id));
    subscripts.count() > MOST_RUNNING_SUBSCRIPTS
}

pub fn is_worth_planning(scop: &Scop, options: &Options) -> Result<bool> {
    if !may_pass_over(options) {
        return Ok(true);
    }
    let may_be_large = |array: &Array| {
        let symbol = array.symbol.filter(|_| array.rank > 0 && array.home.is_some());
        symbol.is_some_and(|symbol| is_large(&scop.region.symbol(symbol).ty))
    };
    if scop.arrays.iter().any(|array| array.is_temporary() && may_be_large(array)) {
        return Ok(true);
    }
    let (statements, parameters) = (scop.statements.len(), scop.parameters.len());
    if statements * parameters > LARGEST_MODEL {
        return Ok(false);
    }
    let nested = scop.statements.iter().filter(|statement| statement.depth() > 1);
    let accesses = nested.flat_map(|statement| &statement.accesses);
    let stores = accesses.filter(|access| access.writes && may_be_large(scop.array(access.array)));
    let is_simple = parameters <= MOST_PARAMETERS_TO_REORDER
        && statements <= FEW_STATEMENTS
        && stores.count() <= MOST_STORES_TO_REORDER;
    for statement in &scop.statements {
        let is_nested = statement.depth() > 1;
        if statement.accesses.iter().any(|access| may_be_large(scop.array(access.array)))
            && ((!options.serial && statement.depth() > 0)
                || (is_nested
                    && reuses_all_its_data(scop, statement)?
                    && is_long(scop, statement)?)
                || (is_nested
                    && statement.accesses.iter().any(Access::has_piecewise_last_subscript))
                || (is_simple && runs_across_rows(scop, statement)?))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a nest that reuses its data is likely to be long. Two loops that form a triangle are
/// mostly a short recursion, as Levinson's is, and so is a long body in a loop of fixed length.
fn is_long(scop: &Scop, statement: &Statement) -> Result<bool> {
    let sides = sizes::heaviest(scop, [&statement.domain].into_iter())?;
    let is_plain = scop.statements.len() <= FEW_STATEMENTS;
    let is_solver = statement.depth() > 2 && scop.statements.len() <= MOST_STATEMENTS_IN_A_SOLVER;
    Ok((is_solver || strides::is_box(&statement.domain)?)
        && (is_plain || sizes::volume(&sides) >= WORK_FOR_LONG_BODIES))
}

/// Whether it touches each element many times, as in a product, a filter or a stencil in time.
fn reuses_all_its_data(scop: &Scop, statement: &Statement) -> Result<bool> {
    let is_in_array = |access: &&Access| {
        let array = scop.array(access.array);
        array.rank > 0 && array.home.is_some()
    };
    let accesses = statement.accesses.iter().filter(is_in_array).collect_vec();
    for access in &accesses {
        if access.affine_subscripts().is_none() || access.relation.is_injective()? {
            return Ok(false);
        }
    }
    Ok(!accesses.is_empty())
}

/// Whether its innermost loop only steps from row to row of an array that another loop runs along.
fn runs_across_rows(scop: &Scop, statement: &Statement) -> Result<bool> {
    let (depth, mut crossed) = (statement.depth(), BTreeMap::new());
    for access in &statement.accesses {
        let steps = (0..depth).map(|along| strides::unit_step(depth, along));
        let motions: Vec<_> =
            steps.map(|step| strides::motion(scop, access, &step)).try_collect()?;
        *crossed.entry(access.array).or_insert(true) &=
            motions.last() == Some(&Motion::Far) && motions.contains(&Motion::Unit);
    }
    Ok(crossed.into_values().any(|is_crossed| is_crossed))
}
