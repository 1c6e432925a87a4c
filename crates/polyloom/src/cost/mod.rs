//! What a plan costs on the target machine. Nothing here decides, and a wrong figure costs only speed.
//!
//! `time` is the cost model: it prices generated loops at any sizes, such as those of a `grid`.
//! `estimate` adds the `storage`, traffic and energy that the report gives, at one set of `values`.
//! `sizes`, `strides` and `work` answer quick questions while a plan is still being made: how long a
//! loop typically is, how an access moves, and how heavy a statement is.

pub mod estimate;
pub mod grid;
pub mod off_chip;
pub mod reloads;
pub mod sizes;
pub mod storage;
pub mod strides;
pub mod time;
pub mod values;
mod windows;
pub mod work;
