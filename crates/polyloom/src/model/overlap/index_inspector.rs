//! The indices in arrays whose range a pass before the region can find.
//!
//! The pass may read only elements that the region is certain to read, and does not write.

use super::Modelled;
use crate::ir::tree::ExprId;
use crate::ir::types::Integer;
use crate::model::scop::assumptions::{Indices, Pass};
use crate::model::scop::{ArrayId, Scop};
use crate::model::symbolic::{LoadedIndex, Segment};
use itertools::Itertools;
use polyloom_isl::{Dim, Map};
use std::collections::{BTreeMap, BTreeSet};

/// Reads of integers that the region does not write, by their nodes.
pub struct Inspector {
    /// Of the arrays, by their ids.
    elements: Vec<Option<Integer>>,
    /// Those that happen whatever the data, with the elements of each instance.
    certain: BTreeMap<ExprId, (ArrayId, Map)>,
    /// Those that every iteration of a segment makes, at its counter plus a constant.
    in_segments: BTreeMap<ExprId, (ArrayId, i64, LoadedIndex)>,
    is_one_nest: bool,
}

impl Inspector {
    pub fn new(scop: &Scop, references: &[Modelled]) -> Inspector {
        let accesses = scop.statements.iter().flat_map(|statement| &statement.accesses);
        let written: BTreeSet<ArrayId> =
            accesses.clone().filter(|access| access.writes).map(|access| access.array).collect();
        let is_steady = |id: ArrayId| {
            let array = scop.array(id);
            array.home.is_some() && array.element.as_integer().is_some() && !written.contains(&id)
        };
        // A node of two statements does not say which of them is meant.
        let nodes = references.iter().filter_map(|used| used.reference.node);
        let repeated: BTreeSet<ExprId> = nodes.duplicates().collect();
        let certain = accesses.filter_map(|access| {
            let node = access.node.filter(|_| access.is_certain() && is_steady(access.array))?;
            (!repeated.contains(&node)).then_some(())?;
            Some((node, (access.array, access.relation.clone())))
        });
        let in_segments = references.iter().filter_map(|used| {
            let ((_, array), node) = used.access.zip(used.reference.node)?;
            let (index, shift) =
                used.reference.path.links.last()?.offset.as_ref()?.as_shifted_index()?;
            let is_plain = scop.array(array).rank == 1 && scop.array(array).stride(0) == Some(1);
            (is_plain && is_steady(array) && index.segment.as_ref()?.certain.contains(&node))
                .then(|| (node, (array, shift, index.clone())))
        });
        let in_loops = scop.statements.iter().filter(|statement| statement.depth() > 0);
        Inspector {
            elements: scop.arrays.iter().map(|array| array.element.as_integer()).collect(),
            certain: certain.collect(),
            in_segments: in_segments.collect(),
            is_one_nest: in_loops.map(|statement| statement.position[0]).all_equal(),
        }
    }

    /// The pass that finds the range of an index, if there is one.
    pub fn over(&self, index: &LoadedIndex) -> Option<Indices> {
        if let Some(segment) = &index.segment {
            return self.over_segments(index.node, segment, Pass::Runs);
        }
        if let Some((array, shift, at)) = self.in_segments.get(&index.node) {
            let pass = Pass::Through(*array, *shift);
            return self.over_segments(at.node, at.segment.as_ref()?, pass);
        }
        let (array, relation) = self.certain.get(&index.node)?;
        Some(Indices { array: *array, elements: relation.range(), pass: Pass::Values })
    }

    /// Only threads repay such a pass, so no other loop may have to wait for it.
    fn over_segments(&self, start: ExprId, segment: &Segment, pass: Pass) -> Option<Indices> {
        let ((array, starts), (other, ends)) =
            self.certain.get(&start).zip(self.certain.get(&segment.end))?;
        let depths = [segment.domain.dim(Dim::Set), starts.dim(Dim::In), ends.dim(Dim::In)];
        let is_alone = self.is_one_nest && depths.iter().all(|depth| *depth == Ok(1));
        let ty = self.elements[array.0]?;
        let compares_alike = ty.signed == segment.is_signed || (segment.is_signed && ty.bits < 64);
        (is_alone && compares_alike && array == other && starts.dim(Dim::Out) == Ok(1))
            .then_some(())?;
        let (starts, space) = (starts.intersect_domain(&segment.domain), starts.range().space());
        let next = space.function(&[space.coordinate(0).add_constant(1)]).to_map();
        let are_adjacent = starts.domain().is_equal(&segment.domain) == Ok(true)
            && starts.apply_range(&next).is_subset(ends) == Ok(true);
        are_adjacent.then(|| Indices { array: *array, elements: starts.range(), pass })
    }
}
