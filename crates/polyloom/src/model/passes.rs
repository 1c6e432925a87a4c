//! The indices in arrays whose range a pass before the region can find.

use super::assumptions::{Indices, Pass};
use super::offsets::Index;
use super::owners::Use;
use super::runs::Run;
use super::scop::{ArrayId, Scop};
use crate::ir::tree::ExprId;
use crate::ir::types::Integer;
use itertools::Itertools;
use polyloom_isl::{Dim, Map};
use std::collections::{BTreeMap, BTreeSet};

/// Reads of integers that the region does not write, by their nodes.
pub struct Passes {
    /// Of the arrays, by their ids.
    elements: Vec<Option<Integer>>,
    /// Those that happen whatever the data, with the elements of each instance.
    certain: BTreeMap<ExprId, (ArrayId, Map)>,
    /// Those that every iteration of a run makes, at its counter plus a constant.
    in_runs: BTreeMap<ExprId, (ArrayId, i64, Index)>,
    is_one_nest: bool,
}

impl Passes {
    pub fn new(scop: &Scop, touches: &[Use]) -> Passes {
        let accesses = scop.statements.iter().flat_map(|statement| &statement.accesses);
        let written: BTreeSet<ArrayId> =
            accesses.clone().filter(|access| access.writes).map(|access| access.array).collect();
        let is_steady = |id: ArrayId| {
            let array = scop.array(id);
            array.home.is_some() && array.element.as_integer().is_some() && !written.contains(&id)
        };
        let certain = accesses.filter_map(|access| {
            let is_certain = !access.conditional && access.affine_subscripts().is_some();
            let node = access.node.filter(|_| is_certain && is_steady(access.array))?;
            Some((node, (access.array, access.relation.clone())))
        });
        let in_runs = touches.iter().filter_map(|used| {
            let ((_, array), node) = used.modelled.zip(used.touch.node)?;
            let offset = used.touch.place.links.last()?.offset.as_ref()?;
            let (index, shift) = offset.index().zip(offset.known.as_constant())?;
            let is_plain = index.stride == (1, Vec::new())
                && scop.array(array).rank == 1
                && scop.array(array).stride(0) == Some(1);
            (is_plain && is_steady(array) && index.run.as_ref()?.certain.contains(&node))
                .then(|| (node, (array, shift, index.clone())))
        });
        let in_loops = scop.statements.iter().filter(|statement| statement.depth() > 0);
        Passes {
            elements: scop.arrays.iter().map(|array| array.element.as_integer()).collect(),
            certain: certain.collect(),
            in_runs: in_runs.collect(),
            is_one_nest: in_loops.map(|statement| statement.position[0]).all_equal(),
        }
    }

    /// The pass that finds the range of an index, if there is one.
    pub fn over(&self, index: &Index) -> Option<Indices> {
        if let Some(run) = &index.run {
            return self.over_runs(index.node, run, Pass::Runs);
        }
        if let Some((array, shift, at)) = self.in_runs.get(&index.node) {
            return self.over_runs(at.node, at.run.as_ref()?, Pass::Through(*array, *shift));
        }
        let (array, relation) = self.certain.get(&index.node)?;
        Some(Indices { array: *array, elements: relation.range(), pass: Pass::Values })
    }

    /// Only threads repay such a pass, so no other loop may have to wait for it.
    fn over_runs(&self, start: ExprId, run: &Run, pass: Pass) -> Option<Indices> {
        let ((array, starts), (other, ends)) =
            self.certain.get(&start).zip(self.certain.get(&run.end))?;
        let depths = [run.domain.dim(Dim::Set), starts.dim(Dim::In), ends.dim(Dim::In)];
        let is_alone = self.is_one_nest && depths.iter().all(|depth| *depth == Ok(1));
        let ty = self.elements[array.0]?;
        let compares_alike = ty.signed == run.is_signed || (run.is_signed && ty.bits < 64);
        (is_alone && compares_alike && array == other && starts.dim(Dim::Out) == Ok(1))
            .then_some(())?;
        let (starts, space) = (starts.intersect_domain(&run.domain), starts.range().space());
        let next = space.function(&[space.coordinate(0).add_constant(1)]).to_map();
        let are_adjacent = starts.domain().is_equal(&run.domain) == Ok(true)
            && starts.apply_range(&next).is_subset(ends) == Ok(true);
        are_adjacent.then(|| Indices { array: *array, elements: starts.range(), pass })
    }
}
