//! C text to a typed `Program`: preprocessing, parsing and typing. Nothing is rewritten here.
//!
//! Every node keeps its tokens, and every token the macro calls and `#if` branches that made it. So
//! this is also where later steps ask about the text: what is live around a run of statements
//! (`site`), which words can be printed again (`spelling`), what another build may change
//! (`builds`), and where new code can go (`directives`, `placement`).

mod attributes;
mod bounds;
pub mod builds;
pub mod callees;
mod carving;
mod constant;
mod copyable;
mod dialect;
mod directives;
mod flow;
mod hooks;
pub mod imports;
pub mod interface;
mod linkage;
pub mod marks;
mod names;
mod parse;
mod placement;
pub mod platform;
pub mod preprocess;

pub mod site;
mod spelling;
mod target;
mod unit;
mod unseen;
mod worksharing;

pub use copyable::Copyable;
pub(crate) use linkage::may_interpose;
pub use unit::{MAX_FILE_BYTES, Unit, may_have_loops, may_have_marks};
