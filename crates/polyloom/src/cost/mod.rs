//! What a plan costs on the target machine.

pub mod estimate;
pub mod sizes;
pub mod storage;
pub mod strides;
mod traffic;
pub mod values;
pub mod work;
