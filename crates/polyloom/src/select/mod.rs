//! Which plan a region gets.

pub mod alternatives;
pub mod analysed;
pub mod candidate;
pub mod choice;
pub mod contest;
pub mod hidden_nests;
pub mod own_threads;
pub mod pareto;
pub mod planning;
pub mod prospects;
pub mod stop;
pub mod thresholds;
pub mod user_schedule;
pub mod weighing;
