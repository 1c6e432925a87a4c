//! The target machine, and what a plan costs on it.
