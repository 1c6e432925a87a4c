//! That block copies are the plan's, and that the buffers in the scratchpad fit it side by side.

use super::cells::Function;
use super::point::Point;
use super::{Proof, require};
use crate::loops::{self, Placement, Storage, Store};
use crate::plan::staging::{self, ALIGNMENT, Scratchpad};

/// `coverage` holds it to the times of the `planned` one.
pub fn check(own: &loops::Transfer, planned: &staging::Transfer, at: &Point) -> Proof {
    let is_alike =
        own.direction == planned.direction && own.block.is_some() == planned.block.is_some();
    require!(is_alike, "a wait or a copy is not the plan's");
    let (Some(own), Some(planned)) = (&own.block, &planned.block) else { return Ok(()) };
    let mut is_right = Some(own.storage) == at.storage(Store::Staged(planned.staged))
        && at.staged_array(planned.staged) == Some(own.array)
        && [&own.first, &own.last, &own.cell].map(Vec::len)
            == [&planned.first, &planned.last, &planned.cell].map(Vec::len);
    let functions = planned.first.iter().chain(&planned.last).chain(&planned.cell);
    for (index, function) in own.indices().zip(functions) {
        is_right = is_right && at.equals(index, &Function::new(function.clone())?)?;
    }
    require!(is_right, "a copy of `{}` is not the plan's", at.scop().array(own.array).name);
    Ok(())
}

/// That a new declaration overlaps none that is in scope.
pub fn check_place(storage: &Storage, scratchpad: Option<&Scratchpad>, at: &Point) -> Proof {
    let extent = |it: &Storage| match it.placement {
        Placement::Scratchpad(start) => Some(i128::from(start)..i128::from(start) + it.bytes()?),
        _ => None,
    };
    let name = &storage.name;
    if !matches!(storage.placement, Placement::Scratchpad(_)) {
        require!(!matches!(storage.store, Store::Staged(_)), "`{name}` is not in the scratchpad");
        return Ok(());
    }
    let fits = extent(storage).zip(scratchpad).is_some_and(|(own, scratchpad)| {
        let mut others = at.in_scope().filter_map(extent);
        own.start >= 0
            && own.start % i128::from(ALIGNMENT) == 0
            && own.end <= scratchpad.bytes.into()
            && !storage.is_column_major
            && others.all(|other| other.end <= own.start || own.end <= other.start)
    });
    require!(fits, "`{name}` overlaps another buffer, or leaves the scratchpad");
    Ok(())
}
