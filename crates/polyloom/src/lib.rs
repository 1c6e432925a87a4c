//! A source-to-source polyhedral loop optimizer for C: the same bits, faster, in less memory.
//!
//! [`optimize`] takes the text of a C file and returns the whole file again, with a [`Report`] on
//! each region. A region that cannot be modelled stays as written, and is no error. The C compiler
//! named in [`Options`] is run as the preprocessor.
//!
//! ```
//! let source = b"void add(int n, double a[n][n], double b[n][n]) {
//!     for (int j = 0; j < n; j++)
//!         for (int i = 0; i < n; i++)
//!             a[i][j] += b[i][j];
//! }";
//! let mut options = polyloom::Options::default();
//! options.serial = true;
//! let optimized = polyloom::optimize("add.c".as_ref(), source, &options)?;
//! for region in &optimized.report.regions {
//!     println!("line {}: {:?}: {}", region.line, region.status, region.reason);
//! }
//! assert!(!String::from_utf8_lossy(&optimized.code).contains("omp parallel"));
//! # Ok::<(), polyloom::Fault>(())
//! ```

#[doc(hidden)]
pub mod cli;
mod codegen;
mod cost;
mod deps;
mod diag;
mod files;
mod front;
mod ir;
mod loops;
mod model;
mod normalize;
mod options;
mod pictures;
mod pipeline;
mod plan;
mod report;
mod schedule;
mod select;
mod target;
#[cfg(test)]
mod testing;
mod timeline;
mod transform;
mod verify;

pub use cost::estimate::{Costs, LevelTraffic};
pub use cost::values::SizeSource;
pub use diag::{Fault, Label, Parallelism, Span, Text};
pub use options::{
    Alternatives, Fuse, Goal, Hierarchy, MemoryLevel, Options, Scheduler, Selection, Target,
    Tiling, Vectorize,
};
pub use pipeline::{Optimized, optimize};
pub use report::document::{
    InexactKind, InexactReport, Place, RegionReport, Regularity, RemarkReport, Report, Status,
};
pub use report::explanation::{
    ArrayReport, ArraySize, DependenceKind, DependenceReport, PlanReport, SizeReport,
    StatementReport,
};
