//! What a rewritten tree leaves to be proved about memory, and what it is priced against.
//!
//! A pass over trees cannot tell which accesses meet. It states what it relies on, and the model,
//! which knows the elements and tests at run time that arrays do not overlap, refuses the tree
//! unless that holds.

use super::region::{Region, SymbolId};
use super::tree::ExprId;
use crate::diag::Span;
use std::collections::BTreeSet;
use std::rc::Rc;

#[derive(Clone, Debug, Default)]
pub struct Obligations {
    /// Loops that must be loops of the model, so that nothing changes their bounds.
    pub counted: BTreeSet<Span>,
    /// Those of them whose iterations the user's text interleaves, by tiles or by unroll-and-jam.
    pub interleaved: BTreeSet<Span>,
    pub moved_reads: Vec<MovedReads>,
    /// The variables that hold a long sum between its parts, which therefore stay statements of their own.
    pub partial_sums: BTreeSet<SymbolId>,
    /// For estimates only: the user's loops over channels, which are taken to be short.
    pub channels: BTreeSet<Span>,
    /// For estimates only: a tree that is as fast as the user's text, if the rewritten one is not.
    pub baseline: Option<Rc<Region>>,
}

/// Nodes that read at another time than the user's text does.
#[derive(Clone, Debug)]
pub struct MovedReads {
    pub nodes: BTreeSet<ExprId>,
    /// The nodes of the code that they have moved across, which must not write their arrays.
    pub across: BTreeSet<ExprId>,
}
