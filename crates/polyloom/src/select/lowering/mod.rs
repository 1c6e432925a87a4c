//! From a schedule to a plan's loops: which rewrite is tried where, and whether it pays.
//!
//! Loops are placed from the outside in. At each, the [`RULES`] are tried in order. The first that
//! finds its shape and expects a gain places some loops, notes the [`Gain`], and hands what lies
//! inside them back to [`Lowering::lower`]. The finished tree then has its innermost loops
//! cleaned, and gets its buffers.
//!
//! All that is a matter of speed. Legality is the business of `transform`, which does the work.

mod as_given;
mod fusion;
mod gangs;
mod jam;
mod locality;
mod passes;
mod pipelines;
mod pixels;
mod products;
mod reductions;
mod stencils;
mod threads;
mod tiles;
mod variables;

pub use pipelines::lower_pipeline;
pub use pixels::is_mostly_filters;
pub use stencils::has_stencil;

use crate::deps::{self, Dependences};
use crate::diag::{Gain, Note, Remark};
use crate::model::scop::{Scop, StatementId};
use crate::options::{Fuse, Goal, Options, Tiling};
use crate::plan::{Node, Plan};
use crate::schedule::tree::Schedule;
use crate::target::machine::Machine;
use crate::transform::{Fallible, Group, Order, Promoter, storage};
use itertools::Itertools;
use polyloom_isl::{Aff, Result};
use std::cell::RefCell;

/// Where a rule may be tried, and the rule. That places a group's outer loops, if it finds its shape.
type Rule = (fn(Lowering) -> bool, fn(Lowering, &Group) -> Result<Option<Node>>);

/// For a group that starts with a loop. The most particular come first. Where none
/// applies, [`locality::next_loop`] places one loop.
const RULES: &[Rule] = &[
    (|at| !at.tiled, passes::in_strips),
    (|at| at.seeks_gangs, gangs::outer_loop),
    (|at| at.chooses_tiles(), reductions::table),
    (|at| at.chooses_tiles() && at.may_copy() && !at.blocked, products::blocked),
    (|at| at.chooses_tiles() && !at.tiled, stencils::time_tiled),
    (|at| !at.blocked, reductions::totals),
    (|at| !at.tiled, pixels::rows_beside_a_pivot),
    (|at| !at.tiled, pixels::filter),
    (|at| at.chooses_tiles() && !at.sunk, tiles::sunk),
    (|at| at.chooses_tiles() && at.may_copy() && !at.tiled && !at.fused, tiles::transposed),
    (|at| at.chooses_tiles() && !at.tiled && !at.fused, tiles::chosen),
    (|at| !at.tiled, |at, group| tiles::given(at, group, Lowering::lower)),
    (|at| at.chooses_tiles() && !at.blocked, jam::jammed),
    (|_| true, fusion::distributed),
];

/// A plan with its buffers, and what it is expected to gain.
pub struct Lowered {
    pub plan: Plan,
    pub notes: Vec<Note>,
}

/// The `schedule`'s loops, rewritten by the rules.
pub fn lower(
    scop: &Scop,
    dependences: &Dependences,
    schedule: &Schedule,
    options: &Options,
) -> Result<Lowered> {
    if options.goal == Goal::Memory && scop.arrays.iter().any(|array| array.home.is_none()) {
        // Tiles, threads and distribution would each multiply what is live at once.
        let root = Node::from_schedule(scop, schedule);
        let root = storage::assign(scop, dependences, root, options.goal)?;
        return Ok(Lowered { plan: Plan { scop: scop.clone(), root }, notes: Vec::new() });
    }
    // The schedule keeps the order of all updates. Only the rules give some of that up.
    let unordered = reductions::unordered(scop, dependences, options)?;
    let scop = unordered.as_ref().unwrap_or(scop);
    let dependences = &*deps::relaxed(scop, dependences)?;
    Lowering::run(scop.clone(), options, |at| {
        let root = at.lower(&Group::new(scop, dependences, schedule))?;
        variables::buffered_sums(at.promoter, &at.finish(&root, dependences)?)
    })
}

/// The loops of the text, with gangs around others wherever a rule finds one. `None` if it finds none.
pub fn lower_in_gangs(
    scop: &Scop,
    dependences: &Dependences,
    schedule: &Schedule,
    options: &Options,
) -> Result<Option<Lowered>> {
    let is_gang = |note: &Note| note.gain == Gain::Vectorized;
    let lowered = Lowering::run(scop.clone(), options, |at| {
        let root =
            Lowering { seeks_gangs: true, ..at }.lower(&Group::new(scop, dependences, schedule))?;
        let has_gang = at.notes.borrow().iter().any(is_gang);
        if has_gang {
            variables::buffered_sums(at.promoter, &at.finish(&root, dependences)?)
        } else {
            Ok(root)
        }
    })?;
    Ok(lowered.notes.iter().any(is_gang).then_some(lowered))
}

/// The `schedule`'s loops in their order. The counters of those that are to be threaded are `parallel`.
pub fn lower_as_given(
    scop: &Scop,
    dependences: &Dependences,
    schedule: &Schedule,
    parallel: &[(StatementId, Aff)],
    options: &Options,
) -> Result<Lowered> {
    let group = Group::new(scop, dependences, schedule);
    Lowering::run(scop.clone(), options, |at| {
        at.note(&group, Gain::OrderedAsAsked, "the loops are in the order that was asked for");
        at.finish(&as_given::lower(at, &group, parallel)?, dependences)
    })
}

/// What a rule knows: the user's wishes, and what the loops around its group already do.
#[derive(Clone, Copy)]
struct Lowering<'a> {
    options: &'a Options,
    machine: &'a Machine,
    promoter: &'a Promoter<'a>,
    notes: &'a RefCell<Vec<Note>>,
    /// Whether threads are wanted, and no loop has taken them.
    may_thread: bool,
    tiled: bool,
    /// Whether results are in registers already.
    blocked: bool,
    /// Whether a loop passes temporaries a slab at a time.
    fused: bool,
    /// Whether a loop has been moved innermost.
    sunk: bool,
    seeks_gangs: bool,
}

impl Lowering<'_> {
    fn run(
        scop: Scop,
        options: &Options,
        root: impl FnOnce(Lowering) -> Result<Node>,
    ) -> Result<Lowered> {
        let notes = RefCell::default();
        let root = root(Lowering {
            options,
            machine: &Machine::of(options.target),
            promoter: &Promoter::new(&scop),
            notes: &notes,
            may_thread: !options.serial,
            tiled: false,
            blocked: false,
            fused: false,
            sunk: false,
            seeks_gangs: false,
        })?;
        Ok(Lowered { plan: Plan { scop, root }, notes: notes.into_inner() })
    }

    fn chooses_tiles(self) -> bool {
        self.options.tiling == Tiling::Auto
    }

    fn may_copy(self) -> bool {
        self.options.goal == Goal::Speed && self.promoter.scop.region.may_allocate()
    }

    fn lower(self, group: &Group) -> Result<Node> {
        let may_fuse = self.chooses_tiles() && self.options.fuse != Fuse::None;
        match &group.order {
            Order::Leaf(_) => Ok(group.unchanged()),
            Order::Sequence(nests) => {
                let nests = nests.iter().map(Order::statements).collect_vec();
                match may_fuse && !self.tiled && !self.fused {
                    true => fusion::fused(self, group, &nests),
                    false => self.each(group, &nests),
                }
            }
            Order::Loop(..) => {
                let rules = RULES.iter().filter(|(may_try, _)| may_try(self));
                let node = rules.try_find_map(|(_, rule)| rule(self, group))?;
                node.map_or_else(|| locality::next_loop(self, group), Ok)
            }
        }
    }

    /// These parts of the group, one after another.
    fn each(self, group: &Group, parts: &[Vec<StatementId>]) -> Result<Node> {
        Ok(Node::sequence(parts.iter().map(|part| self.lower(&group.only(part))).try_collect()?))
    }

    /// Buffers come last, since their sizes follow from the final order.
    fn finish(self, root: &Node, dependences: &Dependences) -> Result<Node> {
        let root = match self.promoter.scop.region.dialect.optimizes_size {
            true => root.clone(),
            false => pixels::clean(self, root, dependences)?,
        };
        storage::assign(self.promoter.scop, dependences, root, self.options.goal)
    }

    /// Records a gain at the group's deepest statement.
    fn note(self, group: &Group, gain: Gain, text: impl Into<String>) {
        self.note_at(group.deepest().first().map(|member| member.statement), gain, text);
    }

    fn note_at(self, statement: Option<StatementId>, gain: Gain, text: impl Into<String>) {
        let span = statement.map(|id| self.promoter.scop.statement(id).span).unwrap_or_default();
        let note = Note { gain, remark: Remark { span, text: text.into() } };
        if !self.notes.borrow().contains(&note) {
            self.notes.borrow_mut().push(note);
        }
    }
}
