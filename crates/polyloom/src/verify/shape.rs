//! That a plan is well formed: its indices exist, its tuples have the right lengths, and its
//! loops are ones that can be written.

use super::{Proof, require};
use crate::model::assumptions::{Assumption, Test};
use crate::model::scop::{Access, Scop, Statement};
use crate::plan::{Leaf, LoopKind, Node, Plan, Promotion};
use crate::timeline::{Site, positive};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result};

/// The plan's model, with the parameter values for which the plan will really run as its context.
pub fn checked_model(original: &Scop, plan: &Plan) -> Proof<Scop> {
    let scop = &plan.scop;
    let count = original.parameters.len();
    require!(
        scop.space.dim(Dim::Param)? == scop.parameters.len()
            && scop.parameters.len() >= count
            && original.parameters.iter().zip(&scop.parameters).enumerate().all(|(at, (a, b))| {
                a.value == b.value
                    && original.space.name(Dim::Param, at) == scop.space.name(Dim::Param, at)
            }),
        "the plan's parameters do not start with the region's"
    );
    for statement in &scop.statements {
        require!(is_well_formed(original, scop, statement)?, "{} is malformed", statement.name);
    }
    let mut heights = Vec::new();
    check_node(scop, &plan.root, 0, &mut Vec::new(), &mut heights)?;
    let mut context = original.context.align_params(&scop.space);
    for height in heights.into_iter().unique() {
        require!(
            (count..scop.parameters.len()).contains(&height),
            "the height of a strip is not a parameter of its own"
        );
        context = context.intersect(&positive(&scop.space, height));
    }
    for (at, assumption) in original.assumptions.iter().enumerate() {
        let kept = scop.assumptions.get(at).map_or(Ok(false), |kept| same(assumption, kept))?;
        require!(kept, "the plan drops the test that {}", assumption.text);
    }
    for assumption in &scop.assumptions[original.assumptions.len()..] {
        if let Test::Parameters(tested) = &assumption.test {
            context = context.intersect(tested);
        }
    }
    require!(context.is_subset(&scop.context)?, "the plan assumes what nothing tests");
    check_final_values(original, scop)?;
    Ok(Scop { context, ..scop.clone() })
}

fn same(a: &Assumption, b: &Assumption) -> Result<bool> {
    match (&a.test, &b.test) {
        (Test::Parameters(a), Test::Parameters(b)) | (Test::Running(a), Test::Running(b)) => {
            a.is_equal(b)
        }
        (first, second) => {
            Ok(a.text == b.text && std::mem::discriminant(first) == std::mem::discriminant(second))
        }
    }
}

fn check_final_values(original: &Scop, scop: &Scop) -> Proof {
    let mut kept = original.final_values.len() == scop.final_values.len();
    for (before, after) in original.final_values.iter().zip(&scop.final_values) {
        kept &= before.variable == after.variable && before.value.is_equal(&after.value)?;
    }
    require!(kept, "the plan changes the final values of the iterators");
    Ok(())
}

fn has_arity(relation: &Map, inputs: usize, outputs: usize) -> Result<bool> {
    Ok(relation.dim(Dim::In)? == inputs && relation.dim(Dim::Out)? == outputs)
}

fn is_well_formed(original: &Scop, scop: &Scop, statement: &Statement) -> Result<bool> {
    let depth = statement.depth();
    for access in &statement.accesses {
        let Some(array) = scop.arrays.get(access.array.0) else { return Ok(false) };
        if !has_arity(&access.relation, depth, array.rank)? {
            return Ok(false);
        }
    }
    Ok(statement.position.len() == depth + 1
        && statement.domain.dim(Dim::Set)? == depth
        && original.statements.get(statement.origin.0).is_some_and(|from| from.depth() == depth))
}

fn check_node<'a>(
    scop: &Scop,
    node: &'a Node,
    depth: usize,
    promotions: &mut Vec<&'a Promotion>,
    heights: &mut Vec<usize>,
) -> Proof {
    let outer_promotions = promotions.len();
    match node {
        Node::Loop(LoopKind::Strips { height, .. }, _) => {
            require!(
                promotions.iter().all(|promotion| !promotion.store),
                "a promotion is stored around strips"
            );
            heights.push(*height);
        }
        Node::Loop(kind, body) => {
            let statements =
                body.leaves().into_iter().filter_map(|it| scop.statements.get(it.statement.0));
            let mut ordered = statements
                .flat_map(|it| &it.accesses)
                .filter(|it| kind.ordered().contains(&it.array));
            require!(
                ordered.all(Access::is_addressed),
                "a gang cannot see an access that it must keep in order"
            );
        }
        Node::Sequence(_) | Node::Scratchpad(..) | Node::Staging(..) | Node::Transfer(_) => {}
        Node::Scope(buffers, _) => {
            require!(buffers.iter().map(|one| one.array).all_unique(), "a scope repeats an array");
            for buffer in buffers {
                let rank = scop.arrays.get(buffer.array.0).map(|array| array.rank);
                let mut fits = rank.is_some() && buffer.layout.len() == buffer.extents.len();
                for index in &buffer.layout {
                    fits &= Some(index.dim(Dim::In)?) == rank.map(|rank| depth + rank);
                }
                require!(fits, "a buffer's layout does not fit its array or its scope");
                let hidden = promotions.iter().any(|promotion| promotion.array == buffer.array);
                require!(
                    !hidden,
                    "`{}` is promoted outside its scope",
                    scop.array(buffer.array).name
                );
            }
        }
        Node::Promotion(promotion, body) => {
            let Some(array) = scop.arrays.get(promotion.array.0) else {
                return Err(super::Rejection::Wrong("a promotion names no array".into()));
            };
            let used = |leaf: &&Leaf| {
                leaf.promoted.iter().any(|promoted| promoted.promotion == promotion.id)
            };
            require!(
                has_arity(&promotion.slots, depth + promotion.extents.len(), array.rank)?
                    && promotions.iter().all(|outer| outer.id != promotion.id)
                    && body.leaves().iter().any(used),
                "a promotion of `{}` is malformed or unused",
                array.name
            );
            promotions.push(promotion);
        }
        Node::Leaf(leaf) => check_leaf(scop, leaf, depth, promotions)?,
    }
    let depth = node.depth_inside(depth);
    for child in node.children() {
        check_node(scop, child, depth, promotions, heights)?;
    }
    promotions.truncate(outer_promotions);
    Ok(())
}

fn check_leaf(scop: &Scop, leaf: &Leaf, depth: usize, promotions: &[&Promotion]) -> Proof {
    require!(leaf.statement.0 < scop.statements.len(), "a leaf names no statement");
    let statement = scop.statement(leaf.statement);
    let name = &statement.name;
    require!(
        has_arity(&leaf.runs, depth, statement.depth())?,
        "a leaf of {name} has the wrong depth"
    );
    let mut fits = leaf.promoted.iter().map(|promoted| promoted.access).all_unique();
    for promoted in &leaf.promoted {
        let promotion = promotions.iter().find(|promotion| promotion.id == promoted.promotion);
        fits &= match promotion.zip(statement.accesses.get(promoted.access)) {
            Some((promotion, access)) => {
                access.array == promotion.array
                    && has_arity(&promoted.slot.to_map(), depth, promotion.extents.len())?
            }
            None => false,
        };
    }
    require!(fits, "an access of {name} goes to no promotion of its array");
    Ok(())
}

/// Each leaf runs one of its statement's instances at a time, within the bounds of its loops.
pub fn check_runs(sites: &[Site]) -> Proof {
    for site in sites {
        let statement = site.statement();
        let name = &statement.name;
        require!(site.runs.is_single_valued()?, "two instances of {name} run at the same time");
        require!(
            site.runs.intersect_range(&statement.domain.complement()).is_empty()?,
            "{name} runs outside its domain"
        );
        require!(site.strips().count() <= 1, "{name} lies in nested strips");
        let points = site.runs.pairs();
        for (level, (_, kind)) in site.loops.iter().enumerate() {
            let (least, greatest) = match kind {
                LoopKind::Lanes(count) => (0, i64::try_from(*count).unwrap_or(0) - 1),
                LoopKind::Unrolled => (-MAX_UNROLLED, MAX_UNROLLED),
                _ => continue,
            };
            let before = points.upper_bound(Dim::Set, level, least - 1);
            let after = points.lower_bound(Dim::Set, level, greatest + 1);
            require!(
                before.is_empty()? && after.is_empty()?,
                "an unrolled or vector loop around {name} leaves its constant bounds"
            );
        }
    }
    Ok(())
}

/// The magnitude that an unrolled loop's counter may reach.
const MAX_UNROLLED: i64 = 1 << 20;
