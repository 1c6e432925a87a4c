//! The target machine, and what a plan costs on it.

pub mod machine;
pub mod sizes;
pub mod strides;
