//! Where the walk is: the open loops, the place in the text, and the points at which that runs.

use super::sets;
use crate::ir::tree::Stmt;
use crate::model::scop::SourceLoop;
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};
use std::mem::replace;

/// Names one loop of the region by its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopId(usize);

impl LoopId {
    pub fn of(stmt: &Stmt) -> LoopId {
        LoopId(std::ptr::from_ref(stmt).addr())
    }
}

/// A place in the region, and its executions. The fields are as in a statement of the model.
#[derive(Clone)]
pub struct Site {
    pub loops: Vec<SourceLoop>,
    pub position: Vec<usize>,
    pub domain: Set,
}

/// How control reaches the current code.
#[derive(Clone)]
pub struct Flow {
    domain: Set,
    conditional: bool,
    jumps: usize,
}

impl Flow {
    pub fn domain(&self) -> &Set {
        &self.domain
    }

    pub fn jumps(&self) -> usize {
        self.jumps
    }
}

struct OpenLoop {
    id: LoopId,
    source: SourceLoop,
    /// The points at which a `break` leaves it.
    breaks: Vec<Set>,
}

/// The loops are those of the model. A loop inside one statement only adds a coordinate to the domain.
pub struct Nest {
    flow: Flow,
    loops: Vec<OpenLoop>,
    position: Vec<usize>,
}

impl Nest {
    pub fn new() -> Result<Nest> {
        let flow = Flow { domain: sets::tuple(0)?.universe(), conditional: false, jumps: 0 };
        Ok(Nest { flow, loops: Vec::new(), position: vec![0] })
    }

    pub fn domain(&self) -> &Set {
        &self.flow.domain
    }

    /// Returns the old one.
    pub fn set_domain(&mut self, domain: Set) -> Set {
        replace(&mut self.flow.domain, domain)
    }

    pub fn depth(&self) -> usize {
        self.flow.domain.dim(Dim::Set).unwrap_or(0)
    }

    /// Whether data decides at which points of the domain the current code runs.
    pub fn is_conditional(&self) -> bool {
        self.flow.conditional
    }

    /// Returns the old answer.
    pub fn set_conditional(&mut self, conditional: bool) -> bool {
        replace(&mut self.flow.conditional, conditional)
    }

    /// How many `break`, `continue` and `return` statements have been passed.
    pub fn jumps(&self) -> usize {
        self.flow.jumps
    }

    /// Notes that control does not reach the next statement.
    pub fn jump(&mut self) {
        self.flow.jumps += 1;
        self.flow.domain = self.flow.domain.space().empty();
    }

    /// Notes that a `break` leaves the innermost loop here.
    pub fn note_break(&mut self) {
        if let Some(open) = self.loops.last_mut() {
            open.breaks.push(self.flow.domain.clone());
        }
    }

    pub fn flow(&self) -> Flow {
        self.flow.clone()
    }

    /// Goes on as before some code that no jump leaves.
    pub fn resume(&mut self, flow: Flow) {
        self.flow = flow;
    }

    pub fn innermost(&self) -> Option<LoopId> {
        self.loops.last().map(|open| open.id)
    }

    /// How many of the region's loops are open. One that is split into rows counts once.
    pub fn count_loops(&self) -> usize {
        self.loops.iter().map(|open| open.id).dedup().count()
    }

    pub fn position(&self) -> &[usize] {
        &self.position
    }

    pub fn site(&self) -> Site {
        let loops = self.loops.iter().map(|open| open.source.clone()).collect();
        Site { loops, position: self.position.clone(), domain: self.flow.domain.clone() }
    }

    /// Moves on to the next place in the text.
    pub fn advance(&mut self) {
        self.position.last_mut().into_iter().for_each(|place| *place += 1);
    }

    /// Opens a loop for each new coordinate of the domain.
    pub fn open(&mut self, id: LoopId, source: &SourceLoop) {
        for _ in self.loops.len()..self.depth() {
            self.loops.push(OpenLoop { id, source: source.clone(), breaks: Vec::new() });
            self.position.push(0);
        }
    }

    /// Closes all but `depth` loops, and gives the points at which a `break` left them.
    pub fn close(&mut self, depth: usize) -> Option<Set> {
        self.position.truncate(depth + 1);
        let breaks = self.loops.split_off(depth).into_iter().flat_map(|open| open.breaks);
        breaks.reduce(|all, next| all.union(&next))
    }
}
