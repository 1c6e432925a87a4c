//! The parameters that stand for the heights of strips.

use crate::model::assumptions::Test;
use crate::model::scop::{Body, Parameter, Scop, Statement, Subscript, Work};
use crate::plan::{LoopKind, Node, Plan};
use polyloom_isl::{Dim, PwAff, Result, Space};
use std::rc::Rc;

/// Names for the heights that no parameter has.
fn names(scop: &Scop) -> impl Iterator<Item = String> {
    let all =
        (1..).map(|number| if number == 1 { "strip".into() } else { format!("strip{number}") });
    all.filter(|name| scop.parameters.iter().all(|parameter| parameter.name != *name))
}

/// The model's parameters, followed by `count` heights.
pub fn space(scop: &Scop, count: usize) -> Result<Space> {
    let own = scop.parameters.iter().map(|parameter| parameter.name.clone());
    Space::with_parameters(&own.chain(names(scop).take(count)).collect::<Vec<_>>())
}

/// The plan with `count` positive heights among the parameters of everything in it.
pub fn declare(mut plan: Plan, count: usize) -> Result<Plan> {
    if count == 0 {
        return Ok(plan);
    }
    let scop = &mut plan.scop;
    let space = space(scop, count)?;
    scop.context = scop.context.align_params(&space);
    for name in names(scop).take(count).collect::<Vec<_>>() {
        scop.context = scop.context.lower_bound(Dim::Param, scop.parameters.len(), 1);
        // The emitter chooses a height; it has no value on entry to the region.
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
            if let LoopKind::Parallel(threads) = kind {
                align_functions(&mut threads.work, space);
            }
            align_node(body, space);
        }
        Node::Scope(_, body) | Node::Promotion(_, body) => align_node(body, space),
        Node::Sequence(children) => children.iter_mut().for_each(|child| align_node(child, space)),
        Node::Leaf(leaf) => leaf.runs = leaf.runs.align_params(space),
    }
}
