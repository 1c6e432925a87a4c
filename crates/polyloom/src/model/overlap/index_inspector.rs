//! The indices in arrays whose range a pass before the region can find.
//!
//! The pass may read only elements that the region is certain to read, and does not write.

use super::Modelled;
use crate::ir::tree::ExprId;
use crate::ir::types::Integer;
use crate::model::scop::assumptions::{Indices, Pass, Term};
use crate::model::scop::{ArrayId, Scop, Stride};
use crate::model::symbolic::{Context, Count, LoadedIndex, MemoryRef, ONE, Segment};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, PwAff, Result};
use std::collections::{BTreeMap, BTreeSet};

/// Reads of integers that the region does not write, by their nodes.
pub struct Inspector {
    /// Of the arrays, by their ids.
    elements: Vec<Option<Integer>>,
    /// Those that happen whatever the data, with the elements of each instance.
    certain: BTreeMap<ExprId, (ArrayId, Map)>,
    /// Those that every iteration of a segment makes, at its counter plus a constant.
    in_segments: BTreeMap<ExprId, (ArrayId, i64, LoadedIndex)>,
    /// Those that every iteration of a ragged loop makes, of an array whose subscripts are plain.
    in_ragged_loops: BTreeMap<ExprId, (ArrayId, MemoryRef)>,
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
        let in_ragged_loops = references.iter().filter_map(|used| {
            let ((statement, array), node) = used.access.zip(used.reference.node)?;
            let brackets = scop.array(array).home.as_ref()?.brackets().collect_vec();
            let is_plain = brackets.iter().all(|strides| *strides == [Stride::ONE])
                && brackets.len() == used.reference.path.offsets().filter(|it| !it.implied).count()
                && used.reference.domain.dim(Dim::Set) == Ok(scop.statement(statement).depth());
            used.reference.in_ragged_loop?;
            (is_plain && is_steady(array) && !repeated.contains(&node))
                .then(|| (node, (array, used.reference.clone())))
        });
        let in_loops = scop.statements.iter().filter(|statement| statement.depth() > 0);
        Inspector {
            elements: scop.arrays.iter().map(|array| array.element.as_integer()).collect(),
            certain: certain.collect(),
            in_segments: in_segments.collect(),
            in_ragged_loops: in_ragged_loops.collect(),
            is_one_nest: in_loops.map(|statement| statement.position[0]).all_equal(),
        }
    }

    /// The pass that finds the range of an index, if there is one.
    pub fn over(&self, cx: &mut Context, index: &LoadedIndex) -> Option<Indices> {
        if let Some(segment) = &index.segment {
            return self.over_segments(index.node, segment, Pass::Runs);
        }
        if let Some(Count { excess, is_signed }) = index.count {
            let (array, relation) = self.certain.get(&index.node)?;
            let (array, elements) = (*array, relation.range());
            let indices =
                Indices { array, elements, pass: Pass::Counts(excess), starts: Vec::new() };
            return self.compares_alike(array, is_signed).then_some(indices);
        }
        if let Some((array, read)) = self.in_ragged_loops.get(&index.node) {
            return self.over_lists(cx, *array, read);
        }
        if let Some((array, shift, at)) = self.in_segments.get(&index.node) {
            let pass = Pass::Through(*array, *shift);
            return self.over_segments(at.node, at.segment.as_ref()?, pass);
        }
        let (array, relation) = self.certain.get(&index.node)?;
        Some(Indices {
            array: *array,
            elements: relation.range(),
            pass: Pass::Values,
            starts: Vec::new(),
        })
    }

    /// The pass over what a ragged loop reads from an array, at its counter plus a known start.
    fn over_lists(&self, cx: &mut Context, list: ArrayId, read: &MemoryRef) -> Option<Indices> {
        let offsets = read.path.offsets().filter(|it| !it.implied).collect_vec();
        let (last, rows) = offsets.split_last()?;
        let counter =
            last.index().filter(|it| it.stride == ONE && read.in_ragged_loop == Some(it.node))?;
        let (Count { excess, is_signed }, (array, bounds)) =
            (counter.count?, self.certain.get(&counter.node)?);
        let extra = read.domain.dim(Dim::Set).ok()?.checked_sub(bounds.dim(Dim::In).ok()?)?;
        let instances = bounds.add_dims(Dim::In, extra).intersect_domain(&read.domain).reverse();
        (self.compares_alike(*array, is_signed) && rows.iter().all(|it| it.exact().is_some()))
            .then_some(())?;
        let mut term = |(monomial, by): (&[_], &PwAff)| {
            let range = instances.apply_range(&by.to_map());
            let is_function = range.is_single_valued().ok()?
                && instances.domain().is_subset(&range.domain()).ok()?;
            let stride = cx.parameters_mut().stride(&(1, monomial.to_vec())).ok()?;
            is_function.then_some(Term { stride, range })
        };
        let starts = offsets
            .iter()
            .map(|it| it.known.terms().map(&mut term).collect())
            .collect::<Option<_>>()?;
        let pass = Pass::Lists(list, excess, read.node?);
        Some(Indices { array: *array, elements: instances.domain(), pass, starts })
    }

    /// Whether the index counts up to an element that has the coordinates which `rows` gives each point.
    pub fn counts_in_rows(&self, index: &LoadedIndex, rows: &Map) -> Result<bool> {
        let Some((_, relation)) = index.count.and(self.certain.get(&index.node)) else {
            return Ok(false);
        };
        let (depth, own) = (relation.dim(Dim::In)?, rows.dim(Dim::In)?);
        Ok(relation.dim(Dim::Out)? == rows.dim(Dim::Out)?
            && depth <= own
            && rows.project_out(Dim::In, depth, own - depth).is_subset(relation)?)
    }

    /// Whether a comparison with a counter keeps the values of an array's elements.
    fn compares_alike(&self, array: ArrayId, is_signed: bool) -> bool {
        self.elements[array.0]
            .is_some_and(|ty| ty.signed == is_signed || (is_signed && ty.bits < 64))
    }

    /// Only threads repay such a pass, so no other loop may have to wait for it.
    fn over_segments(&self, start: ExprId, segment: &Segment, pass: Pass) -> Option<Indices> {
        let ((array, starts), (other, ends)) =
            self.certain.get(&start).zip(self.certain.get(&segment.end))?;
        let depths = [segment.domain.dim(Dim::Set), starts.dim(Dim::In), ends.dim(Dim::In)];
        let is_alone = self.is_one_nest && depths.iter().all(|depth| *depth == Ok(1));
        let compares_alike = self.compares_alike(*array, segment.is_signed);
        (is_alone && compares_alike && array == other && starts.dim(Dim::Out) == Ok(1))
            .then_some(())?;
        let (starts, space) = (starts.intersect_domain(&segment.domain), starts.range().space());
        let next = space.function(&[space.coordinate(0).add_constant(1)]).to_map();
        let are_adjacent = starts.domain().is_equal(&segment.domain) == Ok(true)
            && starts.apply_range(&next).is_subset(ends) == Ok(true);
        are_adjacent.then(|| Indices {
            array: *array,
            elements: starts.range(),
            pass,
            starts: Vec::new(),
        })
    }
}
