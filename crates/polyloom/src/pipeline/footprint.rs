//! The memory that the arrays of generated loops take, outside the heap.

use crate::loops::{Placement, Storage};

#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub static_bytes: u64,
    /// The compiler may give arrays of different scopes the same place, so they take at most this.
    pub stack_bytes: u64,
}

impl Footprint {
    pub fn of(storages: &[Storage]) -> Footprint {
        let sum = |is_counted: fn(&Placement) -> bool| {
            let arrays = storages.iter().filter(|it| !it.extents.is_empty());
            let bytes = arrays.filter(|it| is_counted(&it.placement)).filter_map(Storage::bytes);
            bytes.sum::<i128>().try_into().unwrap_or(u64::MAX)
        };
        let on_chip = storages.iter().filter_map(Storage::scratchpad_end).max().unwrap_or(0);
        Footprint {
            static_bytes: sum(|it| matches!(it, Placement::Static(_))) + on_chip.unsigned_abs(),
            stack_bytes: sum(|it| matches!(it, Placement::Stack | Placement::Vectors(_))),
        }
    }
}
