//! The report as data. Fields are only ever added, so every stored report keeps opening.

use super::explanation::{ArrayReport, DependenceReport, PlanReport, SizeReport, StatementReport};
use crate::cost::time::{Prediction, Terms};
use crate::diag::Gain;
use crate::diag::Parallelism;
use crate::options::choices::RegionKey;
use crate::options::{Hierarchy, Scheduler};
use crate::pictures::{Illustration, Sizes};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    pub format: u32,
    pub regions: Vec<RegionReport>,
    /// The machine that the costs are for.
    pub hierarchy: Option<Hierarchy>,
    /// Only for the benchmark, as are the predictions of a region.
    #[serde(default, skip_serializing_if = "Terms::is_empty")]
    pub(crate) prices: Terms,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    Optimized,
    /// Best left alone: no gain is expected, or a plan file says so.
    Kept,
    /// Could not be modelled, proved or finished.
    #[default]
    Refused,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RegionReport {
    pub function: String,
    pub line: usize,
    pub last_line: usize,
    /// With the function, this names the region in a plan file. Loops that were not read have none.
    pub fingerprint: Option<String>,
    /// Whether the user marked the region with pragmas.
    pub marked: bool,
    pub status: Status,
    /// What was done, or why nothing was.
    pub reason: String,
    /// For a refusal, the construct at fault.
    pub place: Option<Place>,
    /// For a refusal, what to change.
    pub help: Option<String>,
    /// Whether the refusal is a fault in polyloom itself, such as a plan that the verifier rejected.
    pub internal_error: bool,
    pub scheduler: Option<Scheduler>,
    /// What the output tests when it is compiled or run.
    pub assumptions: Vec<String>,
    pub remarks: Vec<RemarkReport>,
    pub regularity: Option<Regularity>,
    pub parallelism: Option<Parallelism>,
    /// Under Feautrier's scheduler, the last time step as a formula of the sizes.
    pub latency: Option<String>,
    /// Under Feautrier's scheduler, the most parallel loops around a statement in one time step.
    pub parallel_loops: Option<usize>,
    /// The loop transformations that the schedule is made of, in words, one line per nest.
    pub primitives: Vec<String>,
    /// What the arrays of a rewritten region's new code take of static memory.
    pub static_bytes: Option<u64>,
    /// The most that they take of the stack. The compiler adds scalars and spilled registers.
    pub stack_bytes: Option<u64>,
    /// The region's text. This and the fields below are filled in under [`crate::Options::explain`].
    pub span: Option<Place>,
    pub sizes: Vec<SizeReport>,
    pub statements: Vec<StatementReport>,
    /// The order of the output before tiling, as a union of maps in isl's notation.
    pub schedule: Option<String>,
    pub dependences: Vec<DependenceReport>,
    /// From each read to the next read of its element. They order nothing, and show reuse.
    pub input_dependences: Vec<DependenceReport>,
    pub arrays: Vec<ArrayReport>,
    /// What kept apart nests that exchange values.
    pub unfused: Vec<RemarkReport>,
    /// In a region that is kept, a dependence that each sequential loop carries.
    pub sequential: Vec<RemarkReport>,
    /// The loops and branches on data that the region lies in, which stay as written.
    pub enclosing: Vec<RemarkReport>,
    /// What the model only approximates. A planned region without any is modelled exactly.
    pub inexact: Vec<InexactReport>,
    /// The Pareto front and then the other plans that were weighed, each fastest first.
    pub plans: Vec<PlanReport>,
    /// The options of plans that were left out to save time.
    pub untried: Vec<String>,
    /// Why some of these fields are empty.
    pub incomplete: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) predictions: Vec<Prediction>,
    /// The static arrays and parameters in which nothing reads what the region leaves.
    #[serde(skip)]
    pub(crate) dead: Vec<String>,
    /// Only for the page.
    #[serde(skip)]
    pub(crate) illustration: Option<Illustration>,
}

impl Status {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Status::Optimized => "optimized",
            Status::Kept => "kept",
            Status::Refused => "refused",
        }
    }
}

impl RegionReport {
    /// The region's place, status and reason on one line.
    pub(crate) fn headline(&self, path: &Path) -> String {
        let RegionReport { function, line, status, reason, .. } = self;
        format!("{}:{line}: {function}: {}: {reason}\n", path.display(), status.word())
    }

    /// The bytes of the new arrays, if there are any outside the heap.
    pub(crate) fn buffers(&self) -> Option<String> {
        let (fixed, stack) = self.static_bytes.zip(self.stack_bytes).filter(|&it| it != (0, 0))?;
        Some(format!("{fixed} static bytes and {stack} stack bytes"))
    }

    /// The values that bytes and costs are given at.
    pub(crate) fn size_values(&self) -> Sizes {
        self.sizes.iter().map(|size| (size.name.clone(), size.value)).collect()
    }

    pub(crate) fn gains(&self, gain: Gain) -> bool {
        self.remarks.iter().any(|remark| remark.gain == Some(gain))
    }

    /// A sentence on the plans that were left out, if any were.
    pub(crate) fn untried_note(&self) -> Option<String> {
        let count = self.untried.len();
        (count > 0).then(|| format!("`--all-alternatives` tries {count} more, which takes longer."))
    }

    pub(crate) fn key(&self) -> Option<RegionKey> {
        Some(RegionKey { function: self.function.clone(), fingerprint: self.fingerprint.clone()? })
    }
}

/// A place in the input: a line counted from 1, and a range of bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    pub line: usize,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RemarkReport {
    pub line: usize,
    pub text: String,
    /// What was done, for a remark on a rewrite.
    #[serde(skip)]
    pub(crate) gain: Option<Gain>,
}

/// A loop or branch that lies whole inside one statement, or an access whose elements are not known.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InexactReport {
    pub line: usize,
    pub kind: InexactKind,
    /// Whether data is the cause, as in a table look-up, and not the way that the code is written.
    pub depends_on_data: bool,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum InexactKind {
    Loop,
    Branch,
    Access,
}

/// Sums, over the flow dependences between statements, of the dimension of the dependence polytope.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Regularity {
    pub before: usize,
    pub after: usize,
    pub bound: usize,
}
