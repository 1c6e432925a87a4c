//! Verified plans to C: a small tree first, then text, then splicing into the file.

mod c;
mod guards;
pub mod prelude;
mod printer;
mod sum;
