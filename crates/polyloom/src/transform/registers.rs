//! Elements that an inner loop uses throughout, held in registers while it runs.
//!
//! A compiler cannot do this where it has to assume that other pointers reach the element.

use super::lower::Lowering;
use crate::model::scop::{Access, Scop};
use crate::plan::{Holds, Leaf, Node, Stage, Staged};
use crate::timeline;
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result};

/// `nest` is a loop at `depth` around an unrolled loop of `copies` iterations, counted from 0.
/// Each copy's own element is staged, if the loop does not move it and nothing else there conflicts.
pub fn promote(
    lowering: &Lowering,
    scop: &Scop,
    mut nest: Node,
    depth: usize,
    copies: i64,
) -> Result<Node> {
    let time = scop.space.tuple(depth + 2);
    let copy = time.function(&[time.coordinate(depth + 1)]);
    let outer = time.function(&(0..depth).map(|at| time.coordinate(at)).collect_vec());
    let slot = outer.flat_range_product(&copy).to_map();
    let uses = |leaf: &Leaf| -> Vec<(usize, usize, Access, Map)> {
        let accesses = scop.statement(leaf.statement).accesses.iter().enumerate();
        accesses
            .map(|(index, access)| {
                (leaf.statement.0, index, access.clone(), leaf.runs.apply_range(&access.relation))
            })
            .collect()
    };
    let uses = nest.leaves().into_iter().flat_map(uses).into_group_map_by(|one| one.2.array);
    let mut stages = Vec::new();
    for (id, uses) in uses.into_iter().sorted_by_key(|(id, _)| *id) {
        let array = scop.array(id);
        let (mut held, mut others, mut slots) = (Vec::new(), Vec::new(), None::<Map>);
        for one in &uses {
            let (_, _, access, elements) = one;
            let is_plain = access.node.is_some()
                && !access.conditional
                && access.suffix.is_empty()
                && access.affine_subscripts().is_some();
            let own = elements.apply_domain(&slot).coalesce();
            let joins = match &slots {
                _ if !is_plain => false,
                Some(slots) => own.is_equal(slots)?,
                None => {
                    own.is_single_valued()?
                        && timeline::together(&own.apply_range(&own.reverse()), depth)
                            .order_lt(Dim::In, depth, Dim::Out, depth)
                            .is_empty()?
                }
            };
            if joins {
                slots.get_or_insert(own);
                held.push(one);
            } else {
                others.push(one);
            }
        }
        let is_movable =
            array.element.bytes().is_some() && array.home.as_ref().is_some_and(|home| home.movable);
        let Some(slots) = slots.filter(|_| is_movable && held.iter().any(|one| one.2.reads)) else {
            continue;
        };
        let store = held.iter().any(|one| one.2.writes);
        let mut conflicts = false;
        for (.., elements) in others.iter().filter(|one| store || one.2.writes) {
            conflicts |=
                !timeline::together(&slots.apply_range(&elements.reverse()), depth).is_empty()?;
        }
        if conflicts {
            continue;
        }
        let stage = lowering.stage_id();
        let with_stage = &mut |leaf: &Leaf| -> Result<_> {
            let own = held.iter().filter(|one| one.0 == leaf.statement.0);
            let mut leaf = leaf.clone();
            leaf.staged.extend(own.map(|one| Staged { access: one.1, stage, slot: copy.clone() }));
            Ok(Some(leaf))
        };
        nest = nest.filter_map_leaves(with_stage)?.unwrap_or(nest);
        let extents = vec![scop.space.constant(copies).to_piecewise()];
        stages.push(Stage {
            id: stage,
            array: id,
            extents,
            slots,
            load: true,
            store,
            in_registers: true,
            holds: Holds::Elements,
        });
    }
    Ok(stages.into_iter().fold(nest, |body, stage| Node::Stage(stage, Box::new(body))))
}
