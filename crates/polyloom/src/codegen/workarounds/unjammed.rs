//! Loops that gcc must not unroll and jam.
//!
//! gcc 12 takes two accesses to one field of an array of structs to be independent if the rows have
//! a variable length or a subscript steps unevenly, and then jams across their dependence.

use crate::codegen::actions::Item;
use crate::loops::RuntimeName;
use crate::model::scop::{ArrayId, Fields, Scop};
use itertools::Itertools;

/// The barrier that a sequential loop around `body` needs, if any.
pub fn barrier(scop: &Scop, body: &Item) -> Option<RuntimeName> {
    let locations = body.executions().flat_map(|run| &run.locations).map(|(_, it)| it);
    let fields = locations
        .filter(|it| is_field(scop, it.array, &it.suffix))
        .into_group_map_by(|it| it.array);
    let is_written = |array| {
        let mut accesses = body.executions().flat_map(|run| &run.statement.accesses);
        accesses.any(|it| it.writes && it.array == array)
    };
    let mut meeting =
        fields.iter().filter(|(_, all)| !all.iter().all(|it| it.has_coordinates_of(all[0])));
    (body.has_loop() && meeting.any(|(&array, _)| is_written(array))).then_some("PL_NO_JAM")
}

pub(super) fn is_field(scop: &Scop, array: ArrayId, suffix: &Fields) -> bool {
    let home = scop.array(array).home.as_ref();
    !suffix.is_empty() || home.is_some_and(|home| home.last_brackets().is_none())
}
