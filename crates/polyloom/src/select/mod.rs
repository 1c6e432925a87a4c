//! The only place that decides what becomes of a region. It decides before anything is verified
//! or printed, so a wrong decision costs speed and never changes a result.
//!
//! A candidate has two parts, and both are data. A `Variant` says which tree is modelled: the
//! region as written, with its callees inlined, or with the clearing of its temporaries. A
//! `Strategy` says how that model is planned: by which scheduler, folded or not, with or without
//! tiles. `rules` says which candidates are tried. `pricing` compares each with the original by the
//! cost model, and `break_even` finds the sizes from which it gains.
//!
//! Read `strategy` first, and then `variant::choose`, which makes the one [`Decision`] for a region.
//! [`Selector`] takes a file's regions to it one by one, and also the parts of those that are split.
//! `tradeoffs` prices further plans where the
//! user asks for that.

pub mod analysed;
mod baseline;
mod break_even;
pub mod budget;
pub mod candidate;
mod lowering;
mod pareto;
pub mod planning;
mod pricing;
mod rules;
mod scanning;
mod scratchpad;
mod selector;
pub mod stop;
mod strategy;
pub mod tradeoffs;
pub mod user_schedule;
mod variant;

pub use selector::{Heading, Selector};

use crate::deps::Dependences;
use crate::diag::{Refusal, Remark};
use crate::ir::region::Region;
use crate::model::scop::Scop;
use crate::options::Options;
use candidate::Candidate;
use polyloom_isl::Budget;
use stop::Stop;
use tradeoffs::Estimates;
use variant::Variant;

/// What becomes of a region.
pub enum Decision {
    /// It has a plan, whose verdict says whether that replaces it.
    Planned(Box<OptimizedRegion>),
    /// The user's plan file leaves it as written.
    Excluded,
    /// Planning it would take longer than it is likely to be worth.
    Unpromising,
    /// Planning it has taken all the work that it is likely to be worth.
    Unaffordable,
    /// It gives way to these parts, for this reason. Calls that were a region only for the sake of
    /// inlining them have none. The selector goes on with the parts, and yields no such decision.
    InParts(Vec<Region>, Option<Remark>),
    Refused {
        refusal: Refusal,
        is_internal: bool,
    },
}

impl Decision {
    fn planned(&self) -> Option<&OptimizedRegion> {
        if let Decision::Planned(optimized) = self { Some(optimized) } else { None }
    }
}

/// A region's own model, which any plan for it is verified against.
pub struct AnalysedRegion {
    pub scop: Scop,
    pub dependences: Dependences,
}

/// A region with the plan that is chosen for it.
pub struct OptimizedRegion {
    pub analysed: AnalysedRegion,
    pub candidate: Candidate,
    /// The file's options, with what a plan file says of this region.
    pub options: Options,
    /// What the later steps may take.
    pub budget: Budget,
    /// Present if the options ask for costs.
    pub estimates: Option<Result<Estimates, Stop>>,
    pub variant: Variant,
}
