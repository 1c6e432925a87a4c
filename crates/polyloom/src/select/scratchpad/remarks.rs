//! What the user is told of a plan in a scratchpad.

use crate::cost::off_chip::is_direct;
use crate::deps::AccessId;
use crate::diag::{Gain, Note, Remark, bytes};
use crate::model::scop::{Scop, Subscript};
use crate::plan::Plan;
use crate::plan::staging::Buffering;
use crate::timeline;
use crate::transform::staging::Obstacle;
use itertools::Itertools;

/// The share of the scratchpad, and each staged buffer.
pub fn notes(plan: &Plan) -> Vec<Note> {
    let scop = &plan.scop;
    let note = |span, text| Note { gain: Gain::Staged, remark: Remark { span, text } };
    let taken = bytes(plan.scratchpad_bytes() as u64);
    let mut notes =
        vec![note(scop.region.span, format!("its buffers take {taken} of the scratchpad"))];
    for staged in plan.root.staged() {
        let extents =
            staged.buffer.extents.iter().filter_map(|it| it.max_value().integer().ok()?);
        let extents = extents.collect_vec();
        let how = match staged.buffering {
            Buffering::Resident => format!("is resident, {} at a time", extents.iter().join(" x ")),
            Buffering::Ring => format!("streams through a ring of {}", extents.iter().join(" x ")),
            Buffering::Slots => {
                format!(
                    "streams through {} buffers of {}",
                    extents[0],
                    extents[1..].iter().join(" x ")
                )
            }
        };
        let text = format!("`{}` {how}", scop.array(staged.buffer.array).name);
        let own = note(scop.statement(staged.serves[0].0).span, text);
        notes.extend((!notes.contains(&own)).then_some(own));
    }
    notes
}

/// Why each array that the statements reach off chip stays there.
pub fn left_off_chip(plan: &Plan, left: &[(AccessId, Obstacle)]) -> Vec<Remark> {
    let scop = &plan.scop;
    let sites = timeline::sites(scop, &plan.root);
    let uses = timeline::uses_by_array(scop, &sites).concat();
    let direct = uses.iter().filter(|it| is_direct(plan, it)).filter_map(|one| {
        let array = scop.array(one.access.array);
        let cause = match left.iter().find(|it| it.0 == one.id).map(|it| it.1) {
            None if array.home.is_some() => return None,
            None => "its size has no constant bound",
            Some(Obstacle::Size) => "one step of the loops touches too wide a part of it",
            Some(Obstacle::Shape) => "its elements are not neighbours, or may not exist",
            Some(Obstacle::Access(id)) => cause(scop, id),
        };
        Some((format!("`{}` stays off chip, since {cause}", array.name), one.site.statement().span))
    });
    direct.unique_by(|it| it.0.clone()).map(|(text, span)| Remark { span, text }).collect()
}

fn cause(scop: &Scop, id: AccessId) -> &'static str {
    let access = id.of(scop);
    let array = scop.array(access.array);
    if access.subscripts.iter().any(|it| matches!(it, Subscript::Dynamic(_))) {
        "a subscript depends on data, or is not affine"
    } else if array.element.is_volatile {
        "it is volatile"
    } else if !access.suffix.is_empty() || array.home.as_ref().is_some_and(|it| !it.contiguous) {
        "the elements that are used are fields, or are not neighbours"
    } else if access.conditional && access.writes {
        "data decides whether it is written"
    } else {
        "it is also reached by code that is not rewritten, such as a call"
    }
}
