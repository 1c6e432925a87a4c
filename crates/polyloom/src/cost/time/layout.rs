//! Where the elements of the user's arrays and of a plan's buffers lie in memory.

use super::dataflow::Object;
use super::unroll::Unroller;
use crate::loops::{Index, Indexer, Storage};
use crate::model::assumptions::{Footprint, Origin, Test};
use crate::model::scop::{Array, ArrayId, Scop, Statement, Step};
use itertools::Itertools;
use polyloom_isl::{Dim, Result};

pub struct Layout {
    /// From one element to the next along the row, which is more than a field of a struct has.
    pub element_bytes: f64,
    /// For each coordinate: how many elements apart its neighbours are, and its length, if known.
    pub strides: Vec<Option<Index>>,
    pub extents: Vec<Option<Index>>,
    /// How many coordinates pick a pointer that the test for overlap must look at.
    pub tested_rows: usize,
    /// Whether that test reads all its elements.
    pub is_inspected: bool,
    /// Whether only the region uses it, and whether it is allocated anew for each run.
    pub is_temporary: bool,
    pub is_fresh: bool,
    /// Whether its elements are fields, behind a pointer that generated code loads for each of them.
    pub is_reloaded: bool,
    /// What a compiler knows of where it lies. `None` for a local array.
    origin: Option<Origin>,
    /// The first of the fields that share its cache lines.
    lines_of: Option<usize>,
}

/// Those of the arrays, and then those of the storages.
pub struct Layouts {
    pub all: Vec<Layout>,
    arrays: usize,
}

impl Layout {
    pub fn constant_stride(&self, coordinate: usize) -> Option<f64> {
        Some(self.strides.get(coordinate)?.as_ref()?.as_number()? as f64)
    }
}

impl Layouts {
    pub fn new(indexer: &Indexer, storages: &[Storage], constants: &Unroller) -> Result<Layouts> {
        let scop = indexer.scop;
        let mut all: Vec<Layout> = scop
            .array_ids()
            .map(|id| {
                let mut inspected = scop.assumptions.iter().flat_map(|it| it.test.passes());
                let is_inspected = inspected.any(|it| it.reads(id));
                Ok(Layout { is_inspected, ..of_array(indexer, id)? })
            })
            .collect::<Result<_>>()?;
        // A pitch that bounds no loop is no size of the region, so its value is anybody's guess.
        let is_open = |at: &usize| {
            let bounds = |it: &Statement| it.domain.involves_dims(Dim::Param, *at, 1) != Ok(false);
            scop.parameters[*at].known_value.is_none() && !scop.statements.iter().any(bounds)
        };
        for name in (0..scop.parameters.len()).filter(is_open).map(|at| &indexer.parameters[at]) {
            for known in all.iter_mut().flat_map(|it| it.strides.iter_mut().chain(&mut it.extents))
            {
                known.take_if(|it| it.mentions(name));
            }
        }
        all.extend(storages.iter().map(of_storage));
        for layout in &mut all {
            let known = layout.strides.iter_mut().chain(&mut layout.extents).flatten();
            known.for_each(|it| *it = constants.index(it));
        }
        Ok(Layouts { all, arrays: scop.arrays.len() })
    }

    fn place(&self, object: Object) -> Option<usize> {
        match object {
            Object::Home(id) => Some(id.0),
            Object::Storage(id) => Some(self.arrays + id),
            Object::Variable(_) | Object::Register(_) => None,
        }
    }

    /// The place of the layout that stands for its traffic.
    pub fn lines_of(&self, object: Object) -> Option<usize> {
        self.place(object).map(|at| self.all[at].lines_of.unwrap_or(at))
    }

    pub fn of(&self, object: Object) -> Option<&Layout> {
        self.place(object).map(|at| &self.all[at])
    }

    /// Whether a compiler has to test that rows of the two are apart.
    pub fn may_overlap(&self, a: Object, b: Object) -> bool {
        let [Some(first), Some(second)] = [a, b].map(|it| self.of(it)) else { return false };
        match a == b {
            true => (0..first.strides.len()).any(|at| first.constant_stride(at).is_none()),
            false => first.origin.zip(second.origin).is_some_and(|(a, b)| a.may_alias(b)),
        }
    }
}

fn of_array(indexer: &Indexer, id: ArrayId) -> Result<Layout> {
    let (array, beside) = (indexer.scop.array(id), indexer.scop.interleaved_with(id));
    let extents =
        array.extents.iter().map(|it| it.as_ref().map(|it| indexer.value(it)).transpose());
    let extents: Vec<Option<Index>> = extents.try_collect()?;
    let steps = array.home.as_ref().map_or(&[][..], |it| &it.element.steps);
    let (mut strides, mut inner) = (Vec::new(), Some(Index::number(1)));
    let count: usize = steps.iter().filter_map(Step::as_brackets).map(<[_]>::len).sum();
    // Each pair of brackets steps over all that the next pair spans.
    for brackets in steps.iter().rev().filter_map(Step::as_brackets) {
        let own = brackets.iter().rev().map(|it| Some(indexer.strided(inner.as_ref()?, it)));
        strides.extend(own);
        let extent = extents.get(count - strides.len()).cloned().flatten();
        let outermost = strides.last().cloned().flatten();
        inner = extent.zip(outermost).map(|(extent, stride)| extent.times(&stride));
    }
    strides.reverse();
    let is_field = array.home.as_ref().is_some_and(|it| !it.contiguous);
    if is_field {
        let members = indexer.scop.field(id).map_or(2, |it| it.count).max(beside.len());
        strides.iter_mut().flatten().for_each(|it| *it = it.scaled(members as i128));
    }
    let footprint = footprint(indexer.scop, array);
    let symbol = array.symbol.map(|id| indexer.scop.region.symbol(id));
    Ok(Layout {
        element_bytes: array.element.bytes().unwrap_or(16) as f64,
        strides,
        extents,
        tested_rows: footprint.map_or(0, |it| it.base.count_brackets()),
        is_inspected: false,
        is_temporary: array.is_temporary(),
        is_fresh: array.is_temporary() && symbol.is_some_and(|it| !it.ty.is_array()),
        is_reloaded: is_field && indexer.scop.has_loaded_base(id),
        origin: footprint.map(|it| it.origin),
        lines_of: beside.first().map(|it| it.0),
    })
}

/// What the test for overlap knows of an array, if it has to look at it.
fn footprint<'a>(scop: &'a Scop, array: &Array) -> Option<&'a Footprint> {
    let home = &array.home.as_ref()?.element;
    let footprints = scop.assumptions.iter().flat_map(|it| match &it.test {
        Test::Disjoint(footprints) => &footprints[..],
        _ => &[],
    });
    let is_own = |it: &&Footprint| {
        it.base.variable == home.variable && home.head().steps.starts_with(&it.base.head().steps)
    };
    // A table of pointers has a footprint beside that of its rows.
    footprints.filter(is_own).max_by_key(|it| it.base.count_brackets())
}

fn of_storage(storage: &Storage) -> Layout {
    let extents = &storage.extents;
    let stride = |at: usize| {
        let inner = if storage.is_column_major { &extents[..at] } else { &extents[at + 1..] };
        Some(inner.iter().fold(Index::number(1), |all, it| all.times(it)))
    };
    let is_on_heap = storage.placement.part().is_some();
    Layout {
        element_bytes: storage.element.bytes().unwrap_or(16) as f64,
        strides: (0..extents.len()).map(stride).collect(),
        extents: extents.iter().cloned().map(Some).collect(),
        tested_rows: 0,
        is_inspected: false,
        is_temporary: is_on_heap,
        is_fresh: is_on_heap,
        is_reloaded: false,
        origin: is_on_heap.then_some(Origin::Pointer),
        lines_of: None,
    }
}
