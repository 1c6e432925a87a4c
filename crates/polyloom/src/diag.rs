//! Places in the user's file, and what is said of them: refusals, remarks and faults.

use serde::{Deserialize, Serialize};
use std::fmt;

/// A range of bytes in the user's file, as saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// The smallest span that holds both.
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// Why some code stays as written: the place, the construct, and what to change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub span: Span,
    pub reason: String,
    pub help: String,
}

/// The help where only a possible overlap stands in the way.
pub const RESTRICT_ADVICE: &str = "if the arrays never overlap, declare the pointers `restrict`";

impl Refusal {
    pub fn new(span: Span, reason: impl Into<String>, help: impl Into<String>) -> Refusal {
        Refusal { span, reason: reason.into(), help: help.into() }
    }
}

/// Something that was done, or not done, to a region, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub span: Span,
    pub text: String,
}

/// Something that was done, and is expected to pay.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub gain: Gain,
    pub remark: Remark,
}

/// Prints as a word or two for a plan's summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gain {
    Contracted,
    Fused,
    Tiled,
    TimeTiled,
    Threaded,
    Interchanged,
    RegisterBlocked,
    Wavefronts,
    Jammed,
    Split,
    Collapsed,
    Unrolled,
    Vectorized,
    Reassociated,
    OrderedAsAsked,
    Staged,
}

impl fmt::Display for Gain {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Gain::Contracted => "contracted",
            Gain::Fused => "fused",
            Gain::Tiled => "tiled",
            Gain::TimeTiled => "time-tiled",
            Gain::Threaded => "threaded",
            Gain::Interchanged => "interchanged",
            Gain::RegisterBlocked => "register-blocked",
            Gain::Wavefronts => "wavefronts",
            Gain::Jammed => "jammed",
            Gain::Split => "split",
            Gain::Collapsed => "collapsed",
            Gain::Unrolled => "unrolled",
            Gain::Vectorized => "vectorized",
            Gain::Reassociated => "reassociated",
            Gain::OrderedAsAsked => "ordered as asked",
            Gain::Staged => "staged in the scratchpad",
        })
    }
}

/// Degrees of parallelism.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parallelism {
    pub communication_free: usize,
    pub pipelined: usize,
}

/// A fault in the input that stops the whole run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub message: String,
    /// Absent where the fault has no place in the user's file, as for a missing compiler.
    pub span: Option<Span>,
    pub help: Option<String>,
    /// Further places, which may lie in the texts of the options.
    pub labels: Vec<Label>,
    pub note: Option<String>,
}

impl Fault {
    pub(crate) fn new(message: impl Into<String>) -> Fault {
        Fault { message: message.into(), span: None, help: None, labels: Vec::new(), note: None }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Fault {
        Fault { help: Some(help.into()), ..self }
    }
}

/// A place that shows a fault, and what happens there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub text: Text,
    pub span: Span,
    pub words: String,
}

/// What the user wrote: the C file, or the option of this name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Text {
    Source,
    Schedule,
    Transform,
    Assume,
}

pub fn bytes(count: u64) -> String {
    scaled(count as f64, 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"])
}

/// About three digits, in the largest of the `units` that leaves at least 1.
pub fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= step && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = usize::from(value < 99.95 && value.fract() != 0.0);
    format!("{value:.decimals$}{}", units[unit])
}
