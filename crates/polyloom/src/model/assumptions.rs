//! What the model takes for granted, to be tested when the output is compiled or run.

use super::scop::ArrayId;
use polyloom_isl::Set;

#[derive(Clone, Debug)]
pub struct Assumption {
    pub test: Test,
    /// The assumption in words, for the report.
    pub text: String,
}

#[derive(Clone, Debug)]
pub enum Test {
    /// The parameters lie in this set.
    Parameters(Set),
    /// What the region touches of the two arrays does not overlap.
    Disjoint(ArrayId, ArrayId),
}
