//! Dataflow analysis: the last write before each read.
