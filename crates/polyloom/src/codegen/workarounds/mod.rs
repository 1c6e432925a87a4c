//! What particular compilers must be told, or kept from doing. Each file has one such matter: the
//! loops that it concerns, and the macro that answers it.

pub mod annotation;
pub mod byte_sums;
pub mod folding;
mod interleaving;
pub mod masked_groups;
pub mod narrowing;
pub mod pairs;
pub mod unjammed;
