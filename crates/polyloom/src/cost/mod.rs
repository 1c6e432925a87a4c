//! What a plan costs on the target machine. Nothing here decides, and a wrong figure costs only speed.
//!
//! `sizes`, `strides` and `work` answer quick questions about a model: how long a loop typically is,
//! how an access moves, and how heavy a statement is. `estimate` prices a whole plan at one set of
//! `values`, from the `storage` that it holds and the `traffic` of a few sampled iterations.

pub mod estimate;
pub mod sizes;
pub mod storage;
pub mod strides;
mod traffic;
pub mod values;
pub mod work;
