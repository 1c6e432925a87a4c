//! Dataflow: which access last touched each element before another does.

use crate::binding::{Argument, Raw};
use crate::{Map, Result, context};
use std::ffi::c_int;

/// An access in a tree of loops that count up.
#[derive(Clone, Debug)]
pub struct PlacedAccess {
    /// Each instance, as the counters of its loops, to the elements that it touches.
    pub relation: Map,
    /// The place among its siblings at each depth: one more than there are loops.
    pub position: Vec<i64>,
}

/// Where the elements that a sink touches were last touched by a source.
#[derive(Debug)]
pub struct LastSources {
    /// A source's index, with its instances to those of the sink. In the order of the indices.
    pub found: Vec<(usize, Map)>,
    /// The part of the sink's relation that no source precedes.
    pub unmatched: Map,
}

type LevelBefore = unsafe extern "C" fn(Raw, Raw) -> c_int;
type Visit = unsafe extern "C" fn(Raw, c_int, Raw, Raw) -> c_int;

unsafe extern "C" {
    fn isl_access_info_alloc(sink: Raw, user: Raw, before: LevelBefore, sources: c_int) -> Raw;
    fn isl_access_info_add_source(info: Raw, source: Raw, must: c_int, user: Raw) -> Raw;
    fn isl_access_info_compute_flow(info: Raw) -> Raw;
    fn isl_flow_foreach(flow: Raw, visit: Visit, user: Raw) -> c_int;
    fn isl_flow_get_no_source(flow: Raw, must: c_int) -> Raw;
    fn isl_flow_free(flow: Raw) -> Raw;
}

/// What isl's callbacks know of an access.
struct Tag<'a> {
    index: usize,
    position: &'a [i64],
}

/// Twice the number of shared loops, plus one if `first` comes before `second` in the text.
unsafe extern "C" fn level_before(first: Raw, second: Raw) -> c_int {
    // SAFETY: isl hands back the tags of `last_sources`, which outlive the computation.
    let (first, second) = unsafe { (&*first.cast::<Tag>(), &*second.cast::<Tag>()) };
    let (first, second) = (first.position, second.position);
    let agreeing = first.iter().zip(second).take_while(|(a, b)| a == b).count();
    let shared = agreeing.min(first.len().min(second.len()).saturating_sub(1));
    2 * shared as c_int + c_int::from(first < second)
}

unsafe extern "C" fn push(relation: Raw, _must: c_int, source: Raw, found: Raw) -> c_int {
    // SAFETY: `source` is a tag and `found` the vector of `last_sources`; isl gives up `relation`.
    unsafe {
        let index = (*source.cast::<Tag>()).index;
        (*found.cast::<Vec<(usize, Map)>>()).push((index, Map(relation)));
    }
    0
}

impl PlacedAccess {
    /// For each instance and element of this access, the last strictly earlier instance of any of
    /// `sources` that touches the element.
    pub fn last_sources(&self, sources: &[&PlacedAccess]) -> Result<LastSources> {
        if sources.is_empty() {
            return Ok(LastSources { found: Vec::new(), unmatched: self.relation.clone() });
        }
        let accesses = sources.iter().copied().chain([self]).enumerate();
        let tags: Vec<Tag> =
            accesses.map(|(index, access)| Tag { index, position: &access.position }).collect();
        let tag = |index: usize| -> Raw { std::ptr::from_ref(&tags[index]).cast_mut().cast() };
        let count = c_int::try_from(sources.len()).map_err(|_| crate::Error::Overflow)?;
        let mut found: Vec<(usize, Map)> = Vec::new();
        // SAFETY: isl consumes the copies of the relations and `info`, accepts null after a
        // failure, and uses the tags only until the flow is freed.
        let (status, unmatched) = unsafe {
            let sink = (&self.relation).take();
            let mut info = isl_access_info_alloc(sink, tag(sources.len()), level_before, count);
            for (index, source) in sources.iter().enumerate() {
                info = isl_access_info_add_source(info, (&source.relation).take(), 1, tag(index));
            }
            let flow = isl_access_info_compute_flow(info);
            let status = isl_flow_foreach(flow, push, (&raw mut found).cast());
            let unmatched = Map(isl_flow_get_no_source(flow, 1));
            isl_flow_free(flow);
            (status, unmatched)
        };
        if status < 0 {
            return Err(context::last_error());
        }
        found.sort_by_key(|(index, _)| *index);
        Ok(LastSources { found, unmatched: unmatched.checked()? })
    }
}
