//! Overlapped strips: each computes again what it needs from its neighbours, so they are independent.
//!
//! ```c
//! for (y = 0; y < n; y++) { t[y] = f(y); out[y] = t[y - 1] + t[y]; } /* before */
//! for (s = 0; s < n; s += h)                                         /* after */
//!     for (y = s - 1; y < s + h; y++) { t[y] = f(y); if (y >= s) out[y] = t[y - 1] + t[y]; }
//! ```
//!
//! A statement may have a margin only if all that it writes is private to a strip.

use super::retime;
use crate::model::assumptions::Test;
use crate::model::scop::{Body, Parameter, Scop, Statement, StatementId, Subscript, Work};
use crate::plan::{LoopKind, Node, Plan};
use polyloom_isl::{Aff, Dim, PwAff, Result, Space};
use std::rc::Rc;

#[derive(Clone, Copy)]
pub enum Height {
    /// Chosen at run time. This is its number among the plan's heights, and the loop counts rows.
    Parameter(usize),
    /// The loop counts strips.
    Fixed(i64),
}

/// The body of a new loop over strips at `depth`, around `node`. For each statement, `cover` gives
/// an instance's position, and the margins before and after a strip in which it runs too.
pub fn overlapped(
    scop: &Scop,
    node: &Node,
    depth: usize,
    height: Height,
    cover: impl Fn(StatementId) -> (Aff, [i64; 2]),
) -> Result<Node> {
    let space = match height {
        Height::Parameter(number) => space(scop, number + 1)?,
        Height::Fixed(_) => scop.space.clone(),
    };
    let pair = space.tuple(2);
    let (counter, own) = (pair.coordinate(0), pair.coordinate(1));
    let (start, height) = match height {
        Height::Parameter(number) => (counter, pair.parameter(scop.parameters.len() + number)),
        Height::Fixed(rows) => (counter.scale(rows), pair.constant(rows)),
    };
    retime::map_runs(node, |leaf| {
        let (position, [before, after]) = cover(leaf.statement);
        let (first, end) = (start.add_constant(-before), start.add(&height).add_constant(after));
        let covered = first.le_set(&own).intersect(&own.lt_set(&end));
        let covered = covered.intersect(&pair.constant(0).lt_set(&height)).split_at(1);
        let instances = covered.apply_range(&position.align_params(&space).to_map().reverse());
        let inner = leaf.runs.dim(Dim::In)? - depth;
        let instances = instances.insert_dims(Dim::In, 0, depth).add_dims(Dim::In, inner);
        Ok(leaf.runs.align_params(&space).insert_dims(Dim::In, depth, 1).intersect(&instances))
    })
}

/// Names for the heights that no parameter has.
fn names(scop: &Scop) -> impl Iterator<Item = String> {
    let all =
        (1..).map(|number| if number == 1 { "strip".into() } else { format!("strip{number}") });
    all.filter(|name| scop.parameters.iter().all(|parameter| parameter.name != *name))
}

/// The model's parameters, followed by `count` heights.
fn space(scop: &Scop, count: usize) -> Result<Space> {
    let own = scop.parameters.iter().map(|parameter| parameter.name.clone());
    Space::with_parameters(&own.chain(names(scop).take(count)).collect::<Vec<_>>())
}

/// The plan with `count` positive heights among the parameters of everything in it.
pub fn declare_heights(mut plan: Plan, count: usize) -> Result<Plan> {
    if count == 0 {
        return Ok(plan);
    }
    let scop = &mut plan.scop;
    let space = space(scop, count)?;
    scop.context = scop.context.align_params(&space);
    for name in names(scop).take(count).collect::<Vec<_>>() {
        scop.context = scop.context.lower_bound(Dim::Param, scop.parameters.len(), 1);
        // Generated code chooses a height; it has no value on entry to the region.
        scop.parameters.push(Parameter { name, ..Parameter::default() });
    }
    let extents = scop.arrays.iter_mut().flat_map(|array| array.extents.iter_mut().flatten());
    let finals = scop.final_values.iter_mut().map(|last| &mut last.value);
    align_functions(extents.chain(finals), &space);
    for assumption in &mut scop.assumptions {
        if let Test::Parameters(allowed) = &mut assumption.test {
            *allowed = allowed.align_params(&space);
        }
    }
    scop.statements.iter_mut().for_each(|statement| align_statement(statement, &space));
    align_node(&mut plan.root, &space);
    scop.space = space;
    Ok(plan)
}

fn align_functions<'a>(functions: impl IntoIterator<Item = &'a mut PwAff>, space: &Space) {
    functions.into_iter().for_each(|function| *function = function.align_params(space));
}

fn align_statement(statement: &mut Statement, space: &Space) {
    statement.domain = statement.domain.align_params(space);
    for access in &mut statement.accesses {
        access.relation = access.relation.align_params(space);
        for subscript in &mut access.subscripts {
            if let Subscript::Affine(value) = subscript {
                *value = value.align_params(space);
            }
        }
    }
    if let Work::Source(body) = &mut statement.work {
        let values = body.values.iter().map(|(node, value)| (*node, value.align_params(space)));
        *body = Rc::new(Body { code: body.code.clone(), values: values.collect() });
    }
}

/// The node has no scope or promotion yet.
fn align_node(node: &mut Node, space: &Space) {
    match node {
        Node::Loop(kind, body) => {
            if let LoopKind::Parallel(threads) | LoopKind::Strips { threads, .. } = kind {
                let overall = threads.overall.iter_mut().flat_map(|it| &mut it.factors);
                align_functions(threads.work.iter_mut().chain(overall), space);
            }
            align_node(body, space);
        }
        Node::Scope(_, body)
        | Node::Promotion(_, body)
        | Node::Scratchpad(_, body)
        | Node::Staging(_, body) => align_node(body, space),
        Node::Transfer(_) => {}
        Node::Sequence(children) => children.iter_mut().for_each(|child| align_node(child, space)),
        Node::Leaf(leaf) => leaf.runs = leaf.runs.align_params(space),
    }
}
