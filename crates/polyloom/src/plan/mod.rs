//! The final form of a region as plain data: loops, what runs in them, and where values are kept.
//!
//! A point of time is the tuple of the counters of the loops around a node, outermost first. A
//! loop counts up through every value at which something inside it runs; it has no bounds of its
//! own. The number of loops around a node is its depth.

mod display;
pub mod staging;

use crate::ir::region::SymbolId;
use crate::ir::tree::ExprId;
use crate::ir::types::{Float, Rank, Type, TypeKind};
use crate::model::scop::{Array, ArrayId, Scop, StatementId};
use crate::schedule::tree::Schedule;
use itertools::Itertools;
use polyloom_isl::{Map, MultiAff, PwAff, Set, Space};
use staging::{Scratchpad, Staged, Transfer};
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Plan {
    /// The region's model after rewrites that split statements or move values to other arrays.
    /// Its arrays start with those of the region's own model, and so do its parameters.
    pub scop: Scop,
    pub root: Node,
}

#[derive(Clone, Debug)]
pub enum Node {
    Loop(LoopKind, Box<Node>),
    Sequence(Vec<Node>),
    /// Each execution of the body has its own fresh copy of these buffers.
    Scope(Vec<Buffer>, Box<Node>),
    Promotion(Promotion, Box<Node>),
    Leaf(Leaf),
    /// Only at the root. Staged buffers, and the other buffers of a constant size, lie in it.
    Scratchpad(Scratchpad, Box<Node>),
    /// Buffers that stand in for homes. The body holds their copies.
    Staging(Vec<Staged>, Box<Node>),
    Transfer(Transfer),
}

#[derive(Clone, Debug)]
pub enum LoopKind {
    Sequential,
    /// Sequential, and marked as the loop along which to stream. Staging leaves none.
    Steps,
    /// Iterations run on several threads.
    Parallel(Threads),
    /// Iterations are independent, and the compiler is told that it may vectorize.
    Independent,
    /// Consecutive iterations may run side by side, in the lanes of vectors. They are independent but for
    /// these arrays, which they touch one iteration after another.
    Gang(Vec<ArrayId>),
    /// Written out, one copy of the body per value. The counter has constant bounds.
    Unrolled,
    /// Independent iterations, counted from 0, that become one vector operation per statement.
    Lanes(usize),
    /// Runs on several threads, and steps by a positive number that is chosen at run time and is
    /// this parameter. It starts anywhere: the plan must be right for every such progression that
    /// spans the values at which something runs.
    Strips {
        height: usize,
        /// The rows before its own that a strip computes again, on average over the stages that do.
        halo: i64,
        threads: Threads,
    },
}

/// How a loop is shared out. By default, evenly and at any size.
#[derive(Clone, Debug, Default)]
pub struct Threads {
    /// Whether iterations differ enough in work to be handed out one at a time.
    pub uneven: bool,
    /// Two threads start where the product of these functions of the parameters reaches
    /// `minimum_work`, and another one for each further half of that.
    pub work: Vec<PwAff>,
    pub minimum_work: i64,
    /// The same for all the runs of a loop that lies in others, which together pay for its team.
    pub overall: Option<Threshold>,
}

/// That the product of some functions of the parameters reaches a minimum.
#[derive(Clone, Debug)]
pub struct Threshold {
    pub factors: Vec<PwAff>,
    pub minimum: i64,
}

/// The sizes at which a plan runs in place of the original: those that reach all the thresholds for
/// the threads that there are. It never runs where there is no list.
#[derive(Clone, Debug)]
pub struct BreakEven {
    pub alone: Option<Vec<Threshold>>,
    pub shared: Option<Vec<Threshold>>,
}

impl BreakEven {
    pub fn always() -> BreakEven {
        BreakEven { alone: Some(Vec::new()), shared: Some(Vec::new()) }
    }
}

/// The storage of an array of the plan, in place of its home. Every array with no home has one,
/// in a scope around all its accesses.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub array: ArrayId,
    /// Row-major; positive functions of the parameters. None for a scalar.
    pub extents: Vec<PwAff>,
    /// The scope's time followed by an element's coordinates, to the cell that holds the element.
    pub layout: Vec<PwAff>,
}

/// A working copy of some elements of an array, packed or in registers, during one execution of
/// the body. Accesses reach it through [`Leaf::promoted`]. One without extents that serves updates
/// which commute is a *total*: each `Parallel` or `Independent` loop inside it works on partial results.
#[derive(Clone, Debug)]
pub struct Promotion {
    /// Differs from that of any promotion around it.
    pub id: usize,
    pub array: ArrayId,
    /// Row-major; positive functions of the parameters.
    pub extents: Vec<PwAff>,
    /// The promotion's time followed by a slot, to the element that the slot stands for.
    pub slots: Map,
    /// Whether every slot is filled before the body.
    pub load: bool,
    /// Whether the slots that the body writes are copied back after it. See
    /// [`Promotion::stores_every_slot`].
    pub store: bool,
    pub residence: Residence,
    /// Whether a row with some slots is loaded whole, each missing slot with the element of a
    /// neighbour. A `Lanes` loop with lanes to spare may then run them too: they repeat the work of
    /// another lane, so they cannot trap or overflow, and are never stored.
    pub padded: bool,
    pub holds: Holds,
}

/// How the slots of a promotion are declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// As one array.
    Array,
    /// As one array for each value of the last coordinate.
    Planes,
    /// As variables. Every access then lies in unrolled loops that fix its slot, but for the last
    /// coordinate, which may be the counter of a `Lanes` loop.
    Registers,
}

/// What a slot holds for its element. Only a promotion that stores nothing may hold anything else.
#[derive(Clone, Debug)]
pub enum Holds {
    Elements,
    /// The element in a type that has all the values of its own.
    Widened(Type),
    /// The value of this node, such as `alpha * a[i][k]`. The promotion then serves one read of one
    /// statement: see [`crate::model::scop::Statement::scaled_read`].
    Computed(ExprId),
}

#[derive(Clone, Debug)]
pub struct Leaf {
    pub statement: StatementId,
    /// Each time at which the leaf runs, to the one instance that it runs then. A statement may
    /// have several leaves, and an instance may be computed more than once.
    pub runs: Map,
    pub promoted: Vec<Promoted>,
}

/// An access that goes to a promotion around its leaf.
#[derive(Clone, Debug)]
pub struct Promoted {
    pub access: usize,
    pub promotion: usize,
    /// The leaf's time to the slot.
    pub slot: MultiAff,
}

/// Each point of the set space `time` to its first `depth` counters.
pub fn outer_counters(time: &Space, depth: usize) -> MultiAff {
    time.function(&(0..depth).map(|level| time.coordinate(level)).collect::<Vec<_>>())
}

/// Whether C computes in this very type, so that a vector of it gives the bits of its scalars.
pub fn fits_lanes(element: &Type) -> bool {
    match element.kind {
        TypeKind::Float(float) => float != Float::Extended,
        TypeKind::Integer(integer) => integer.rank >= Rank::Int,
        _ => false,
    }
}

impl Plan {
    /// The user's temporaries whose own storage it does not touch.
    pub fn replaced_temporaries(&self) -> Vec<SymbolId> {
        let scop = &self.scop;
        let at_home = |array: &Array| array.symbol.filter(|_| array.home.is_some());
        let accesses = scop.statements.iter().flat_map(|statement| &statement.accesses);
        let in_use: BTreeSet<_> = accesses.filter_map(|it| at_home(scop.array(it.array))).collect();
        let symbols = scop.arrays.iter().filter_map(at_home).unique();
        symbols
            .filter(|id| !in_use.contains(id) && scop.region.symbol(*id).temporary.is_some())
            .collect()
    }
}

impl Promotion {
    /// A packed copy that is loaded and not stored.
    pub fn new(id: usize, array: ArrayId, extents: &[i64], slots: Map) -> Promotion {
        let constant = |&extent: &i64| slots.space().params().constant(extent).to_piecewise();
        Promotion {
            id,
            array,
            extents: extents.iter().map(constant).collect(),
            slots,
            load: true,
            store: false,
            residence: Residence::Array,
            padded: false,
            holds: Holds::Elements,
        }
    }

    /// Whether all slots are copied back if any is, so that the body must write them all.
    pub fn stores_every_slot(&self) -> bool {
        self.residence != Residence::Array
    }

    pub fn is_in_registers(&self) -> bool {
        self.residence == Residence::Registers
    }
}

impl LoopKind {
    pub fn is_threaded(&self) -> bool {
        self.threads().is_some()
    }

    /// The arrays through which a gang's iterations may depend on each other.
    pub fn ordered(&self) -> &[ArrayId] {
        if let LoopKind::Gang(ordered) = self { ordered } else { &[] }
    }

    pub fn threads(&self) -> Option<&Threads> {
        match self {
            LoopKind::Parallel(threads) | LoopKind::Strips { threads, .. } => Some(threads),
            _ => None,
        }
    }
}

impl Leaf {
    /// The leaf that runs each instance in `domain` at its `time`.
    pub fn new(statement: StatementId, domain: &Set, time: &MultiAff) -> Leaf {
        Leaf {
            statement,
            runs: time.to_map().intersect_domain(domain).reverse(),
            promoted: Vec::new(),
        }
    }
}

impl Node {
    /// A schedule's loops as they are, all sequential.
    pub fn from_schedule(scop: &Scop, schedule: &Schedule) -> Node {
        match schedule {
            Schedule::Band { width, body } => (0..*width)
                .fold(Node::from_schedule(scop, body), |body, _| {
                    body.in_loop(LoopKind::Sequential)
                }),
            Schedule::Sequence(children) => Node::Sequence(
                children.iter().map(|child| Node::from_schedule(scop, child)).collect(),
            ),
            Schedule::Leaf { statement, time } => {
                Node::Leaf(Leaf::new(*statement, &scop.statement(*statement).domain, time))
            }
        }
    }

    pub fn in_loop(self, kind: LoopKind) -> Node {
        Node::Loop(kind, Box::new(self))
    }

    /// This node inside the promotions, the first innermost.
    pub fn in_promotions(self, promotions: impl IntoIterator<Item = Promotion>) -> Node {
        promotions
            .into_iter()
            .fold(self, |body, promotion| Node::Promotion(promotion, Box::new(body)))
    }

    /// The depth of the children, where this node is at `depth`.
    pub fn depth_inside(&self, depth: usize) -> usize {
        depth + usize::from(matches!(self, Node::Loop(..)))
    }

    pub fn children(&self) -> &[Node] {
        match self {
            Node::Loop(_, body)
            | Node::Scope(_, body)
            | Node::Promotion(_, body)
            | Node::Scratchpad(_, body)
            | Node::Staging(_, body) => std::slice::from_ref(body),
            Node::Sequence(children) => children,
            Node::Leaf(_) | Node::Transfer(_) => &[],
        }
    }

    pub fn has_threads(&self) -> bool {
        matches!(self, Node::Loop(kind, _) if kind.is_threaded())
            || self.children().iter().any(Node::has_threads)
    }

    /// The parameters that are the heights of strips.
    pub fn strip_heights(&self) -> Vec<usize> {
        let mut heights: Vec<usize> =
            self.children().iter().flat_map(Node::strip_heights).collect();
        if let Node::Loop(LoopKind::Strips { height, .. }, _) = self {
            heights.push(*height);
        }
        heights
    }

    /// The same tree with each leaf replaced, and without the branches that are left with none.
    pub fn filter_map_leaves<E>(
        &self,
        change: &mut impl FnMut(&Leaf) -> Result<Option<Leaf>, E>,
    ) -> Result<Option<Node>, E> {
        if let Node::Leaf(leaf) = self {
            return Ok(change(leaf)?.map(Node::Leaf));
        }
        let mut children = Vec::new();
        for child in self.children() {
            children.extend(child.filter_map_leaves(change)?);
        }
        Ok((!children.is_empty()).then(|| self.with_children(children)))
    }

    /// This node around other children.
    pub fn with_children(&self, children: Vec<Node>) -> Node {
        let body = Node::sequence(children);
        match self {
            Node::Loop(kind, _) => body.in_loop(kind.clone()),
            Node::Scope(buffers, _) => Node::Scope(buffers.clone(), Box::new(body)),
            Node::Promotion(promotion, _) => Node::Promotion(promotion.clone(), Box::new(body)),
            Node::Sequence(_) => body,
            Node::Scratchpad(own, _) => Node::Scratchpad(own.clone(), Box::new(body)),
            Node::Staging(buffers, _) => Node::Staging(buffers.clone(), Box::new(body)),
            Node::Leaf(_) | Node::Transfer(_) => self.clone(),
        }
    }

    /// The nodes one after another; a single node stands for itself.
    pub fn sequence(mut nodes: Vec<Node>) -> Node {
        if nodes.len() == 1 { nodes.remove(0) } else { Node::Sequence(nodes) }
    }

    /// The leaves, in order.
    pub fn leaves(&self) -> Vec<&Leaf> {
        match self {
            Node::Leaf(leaf) => vec![leaf],
            _ => self.children().iter().flat_map(Node::leaves).collect(),
        }
    }
}
