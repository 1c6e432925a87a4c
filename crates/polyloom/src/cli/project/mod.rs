//! `profile` and `tune --build`, which work on a whole project by running the user's own commands.
//!
//! The `driver` runs them. Each `polyloom cc` of a build takes its orders from the `session`, and reports
//! back there. A run has the `sampler` preloaded, whose stacks the `symbols` turn into lines, and
//! `attribution` into nests. The `baseline` is the project without polyloom, against which any other
//! build is timed, and whose `outputs` it must give. `rows` makes the table of all that.

mod attribution;
mod baseline;
mod driver;
mod outputs;
pub mod profile;
mod rows;
mod sampler;
pub mod session;
mod symbols;
pub mod tune;
