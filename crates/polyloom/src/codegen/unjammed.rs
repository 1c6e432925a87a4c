//! Loops that gcc must not unroll and jam.
//!
//! gcc 12 takes two accesses to one field of an array of structs to be independent if the rows have
//! a variable length or a subscript steps unevenly, and then jams across their dependence.

use super::actions::{Coordinate, Item, Place};
use crate::model::scop::{Scop, Step};
use crate::target::prelude::Definition;
use itertools::Itertools;

pub static NO_JAM: Definition = Definition {
    name: "PL_NO_JAM",
    needs: &[],
    text: r#"/* gcc 12 would unroll and jam this loop across a dependence. */
#if !defined __clang__ && defined __GNUC__
#define PL_NO_JAM __asm__("")
#else
#define PL_NO_JAM (void)0
#endif"#,
};

/// Whether that could happen to a sequential loop around `body`.
pub fn is_at_risk(scop: &Scop, body: &Item) -> bool {
    let runs = || body.actions().into_iter().filter_map(|action| action.job.as_run());
    let places = runs().flat_map(|run| &run.places).map(|(_, place)| place);
    let fields =
        places.filter(|place| is_field(scop, place)).into_group_map_by(|place| place.array);
    let is_written = |array| {
        runs().flat_map(|run| &run.statement.accesses).any(|it| it.writes && it.array == array)
    };
    let mut meeting =
        fields.iter().filter(|(_, places)| !places.iter().all(|it| is_same(it, places[0])));
    body.has_loop() && meeting.any(|(&array, _)| is_written(array))
}

fn is_same(a: &Place, b: &Place) -> bool {
    a.coordinates.iter().zip(&b.coordinates).all(|pair| {
        matches!(pair, (Coordinate::Affine(a), Coordinate::Affine(b)) if a.is_equal(b) == Ok(true))
    })
}

fn is_field(scop: &Scop, place: &Place) -> bool {
    let last = scop.array(place.array).home.as_ref().and_then(|home| home.steps.last());
    !place.suffix.is_empty() || matches!(last, Some(Step::Text(text)) if !text.is_empty())
}
