//! How long generated loops take, as the user's compiler will compile them, at any sizes.
//!
//! The original is priced like any plan, from the loops that are generated for its own order.
//!
//! ```text
//! once:          unroll → dataflow → pace → nest     what the compiler makes of each loop
//! for each size: walk, memory → counts × prices      how often each thing happens
//! ```
//!
//! It does not see conflict misses, what the callers' constants let a compiler fold, or how often
//! data takes a branch or repeats a loop.

mod counts;
mod dataflow;
pub mod gangs;
mod layout;
mod memory;
mod nest;
mod numeric;
mod operations;
mod pace;
mod prediction;
mod recurrences;
mod unroll;
mod vectorizer;
mod walk;

pub use counts::Counts;
pub use numeric::Numeric;
pub use prediction::{Prediction, Terms, prices};

use crate::ir::tree::{Stmt, StmtKind};
use crate::loops::{Draft, Indexer};
use crate::model::assumptions::Test;
use crate::model::scop::Scop;
use crate::options::{Hierarchy, MemoryLevel};
use crate::target::machine::Machine;
use crate::target::prices::{MARGIN, Term, UNSEEN_IN_A_LOOP, UNSEEN_NANOSECONDS};
use crate::target::processor::{OWN_SHARE, PAGE_BYTES, SHARED_BANDWIDTH, TRANSLATED_PAGES};
use crate::target::thresholds::MAPPED_BYTES;
use crate::target::tuning::CACHE_LINE_BYTES;
use crate::target::tuning::code::LEAST_STRIP_HEIGHT;
use layout::Layouts;
use memory::{Caches, Lines, Shape, Traffic};
use nest::{Builder, Nest};
use pace::Compiler;
use polyloom_isl::Result;
use unroll::Unroller;
use walk::Walk;

/// Whose loops are priced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// They have the user's own threads, and no run-time test.
    Original,
    Plan,
}

/// Loops that are ready to be priced.
pub struct Profile {
    root: Nest,
    loops: usize,
    layouts: Layouts,
    shapes: Vec<Shape>,
    caches: Caches,
    parameters: usize,
    /// The parameter that is the height of each loop over strips, with the rows to share out.
    strips: Vec<(usize, Numeric)>,
    /// What each run costs at any size.
    fixed: Counts,
    unseen: f64,
    is_uncached: bool,
    /// Whether they stand for loops that a `break` leaves.
    ends_early: bool,
    role: Role,
    pub has_threads: bool,
}

/// One run.
#[derive(Clone)]
pub struct Time {
    pub counts: Counts,
    /// The nanoseconds that its arithmetic would take in full vectors on one thread, beside the
    /// traffic that no order avoids.
    pub least: f64,
    /// Of statements, as far as the samples tell.
    instances: f64,
    /// The nanoseconds that a first call takes more, to map its temporaries.
    first_touch: f64,
    /// Those that a plan is charged for what the model does not see.
    unseen: f64,
}

/// What one run asks of a machine.
pub struct Usage {
    /// The elements that are read and written in memory, and the bytes of both.
    pub elements: [f64; 3],
    /// Of each level but the last.
    pub misses: Vec<Lines>,
    /// Nanoseconds without the waiting for memory: on the machine's cores, on one, and on any number.
    pub elapsed: f64,
    pub work: f64,
    pub span: f64,
}

impl Time {
    /// How many times as fast as the `original` this run of a plan is. Samples may miss some of a
    /// plan's work, but it has no less than the original.
    pub fn speedup(&self, original: &Time) -> f64 {
        let seen = ((self.instances + 1.0) / (original.instances + 1.0)).min(1.0);
        let (before, after) = (original.nanoseconds() * seen, self.nanoseconds() + self.unseen);
        // What a first call saves on pages makes up for the margin, but never for a loss in later ones.
        let first = (before + original.first_touch) / (after + self.first_touch);
        first.clamp(before / after, before / after * MARGIN)
    }

    pub fn nanoseconds(&self) -> f64 {
        self.counts.nanoseconds()
    }

    /// The counts of a run with as many instances as the `other`, and with its traffic.
    pub fn scaled_to(&self, other: &Time) -> Counts {
        let (mut counts, factor) = (other.counts, other.instances / self.instances.max(1.0));
        let core = Term::ALL.iter().filter(|it| counts::CORE.contains(it));
        core.for_each(|&term| counts[term] = self.counts[term] * factor);
        counts
    }
}

impl Profile {
    /// Of the loops that were generated for a plan with this model.
    pub fn new(scop: &Scop, draft: &Draft, machine: &Machine, role: Role) -> Result<Profile> {
        let dialect = &scop.region.dialect;
        let mut indexer = Indexer::named(scop);
        indexer.parameters.clone_from(&draft.parameters);
        let names = &draft.parameters;
        let mut unroller = Unroller::new(scop, names);
        let layouts = Layouts::new(&indexer, &draft.storages, &unroller)?;
        let shared =
            scop.region.shared_loops.iter().filter(|it| it.is_threaded && role == Role::Original);
        let mut builder = Builder {
            indexer: &indexer,
            storages: &draft.storages,
            compiler: Compiler {
                dialect,
                vector_bytes: machine.vector_bytes as f64,
                has_mask_registers: role == Role::Original && machine.vector_bytes >= 64,
                layouts: &layouts,
                role,
            },
            shared: shared.map(|it| it.span).collect(),
            reloading: match role {
                Role::Original => super::reloads::loops(&scop.region),
                Role::Plan => Default::default(),
            },
            names: names.clone(),
            count: 0,
            width: 1,
            has_threads: false,
        };
        let root = builder.nest(None, &unroller.items(&draft.body), false)?;
        let Builder { count: loops, has_threads, .. } = builder;
        let [first, second, third] = machine.cache_bytes.map(|it| it as f64);
        let mut is_break = |it: &Stmt| matches!(it.kind, StmtKind::Break);
        let mut fixed = Counts::default();
        fixed[Term::Entry] = 1.0;
        if role == Role::Plan {
            fixed[Term::Test] = scop.assumptions.iter().map(|it| comparisons(&it.test)).sum();
            fixed[Term::Allocation] = draft.needs_heap().into();
            fixed[Term::Team] = has_threads.into();
        }
        Ok(Profile {
            root,
            loops,
            shapes: layouts.all.iter().map(|it| Shape::new(it, names)).collect(),
            layouts,
            caches: Caches {
                line_bytes: CACHE_LINE_BYTES as f64,
                capacities: vec![first, second, third * OWN_SHARE],
            },
            parameters: names.len(),
            strips: draft
                .strips
                .iter()
                .map(|(at, rows)| (*at, Numeric::new(rows, names)))
                .collect(),
            fixed,
            unseen: if scop.region.is_in_loop { UNSEEN_IN_A_LOOP } else { UNSEEN_NANOSECONDS },
            is_uncached: dialect.is_uncached,
            ends_early: role == Role::Original
                && scop.region.body.iter().any(|it| it.any(&mut is_break)),
            role,
            has_threads,
        })
    }

    /// The values of the region's own parameters, and of the plan's.
    fn point(&self, values: &[f64], threads: u32) -> Vec<f64> {
        let mut point = values.to_vec();
        point.resize(self.parameters, 1.0);
        for (height, rows) in &self.strips {
            let share = (rows.at(&point) / f64::from(threads)).floor() + 1.0;
            point[*height] = share.max(LEAST_STRIP_HEIGHT as f64);
        }
        point
    }

    /// A run with empty caches on the machine that `hierarchy` describes.
    pub fn usage(&self, values: &[f64], hierarchy: &Hierarchy) -> Usage {
        let point = self.point(values, hierarchy.cores);
        let [walk, widest] =
            [hierarchy.cores, u32::MAX].map(|it| Walk::of(&self.root, self.loops, &point, it));
        let sharers =
            |it: &MemoryLevel| if it.shared && walk.has_woken { hierarchy.cores } else { 1 };
        let capacity = |it: &MemoryLevel| Some(it.bytes? as f64 / f64::from(sharers(it)));
        let capacities = hierarchy.levels.iter().filter_map(capacity).collect();
        let caches = Caches { line_bytes: hierarchy.line_bytes.into(), capacities };
        Usage {
            elements: walk.elements,
            misses: memory::traffic(&self.root, &self.shapes, &walk.visits, &point, &caches).misses,
            elapsed: walk.counts.nanoseconds() + self.fixed.nanoseconds(),
            work: walk.work,
            span: widest.counts.nanoseconds_of(&counts::CORE),
        }
    }

    /// A run after many others, at these values of the region's own parameters. A build without
    /// OpenMP has no `threads` at all.
    pub fn time(&self, values: &[f64], threads: u32) -> Time {
        let point = self.point(values, threads.max(1));
        let mut walk = Walk::of(&self.root, self.loops, &point, threads);
        if self.ends_early {
            walk.drop_idle_iterations();
        }
        if self.is_uncached {
            let mut counts = walk.counts;
            counts.add(&self.fixed, 1.0);
            let Walk { least, instances, .. } = walk;
            return Time { counts, least, instances, first_touch: 0.0, unseen: 0.0 };
        }
        let traffic = memory::traffic(&self.root, &self.shapes, &walk.visits, &point, &self.caches);
        let mut counts = walk.counts;
        let share = (counts.nanoseconds_of(&counts::CORE) / walk.work).min(1.0);
        let unavoidable = self.add_traffic(&traffic, share, &mut counts);
        if memory::total(&traffic.footprints).all() > TRANSLATED_PAGES {
            let pages =
                Caches { line_bytes: PAGE_BYTES, capacities: vec![TRANSLATED_PAGES * PAGE_BYTES] };
            let Traffic { misses, footprints } =
                memory::traffic(&self.root, &self.shapes, &walk.visits, &point, &pages);
            let left = pages.kept(memory::total(&footprints).all(), 0);
            counts[Term::Translation] = misses[0].all() * (1.0 - left) * share;
        }
        counts.overlap([counts::CORE, counts::CACHES], 2);
        counts.add(&self.fixed, 1.0);
        counts[Term::Team] *= f64::from(threads.min(1));
        // The team is woken before and after the loops too.
        counts[Term::Wake] += if walk.has_woken && self.role == Role::Plan { 2.0 } else { 0.0 };
        let first_touch = self.add_setup(&traffic, share, &mut counts);
        Time {
            counts,
            least: walk.least.hypot(unavoidable),
            instances: walk.instances,
            first_touch,
            unseen: self.unseen,
        }
    }

    /// Counts the misses of a thread that does this `share` of the work, and gives the nanoseconds
    /// of those that any order has.
    fn add_traffic(&self, traffic: &Traffic, share: f64, counts: &mut Counts) -> f64 {
        let terms = [
            (Term::StreamedL2, Term::ScatteredL2),
            (Term::StreamedL3, Term::ScatteredL3),
            (Term::StreamedMemory, Term::ScatteredMemory),
        ];
        let (footprint, mut unavoidable) = (memory::total(&traffic.footprints), Counts::default());
        for (level, (streamed, scattered)) in terms.into_iter().enumerate() {
            let (missed, is_shared) = (traffic.misses[level], level == 2);
            // The run before has left the data in the caches, but not in those of other cores.
            let is_left = is_shared || share > 0.9;
            let left = if is_left { self.caches.kept(footprint.all(), level) } else { 0.0 };
            let share = if is_shared { share + (1.0 - share) * SHARED_BANDWIDTH } else { share };
            counts[streamed] = (missed.streamed + missed.written) * (1.0 - left) * share;
            counts[scattered] = missed.scattered * (1.0 - left) * share;
            unavoidable[streamed] = (footprint.all() + footprint.written) * (1.0 - left);
        }
        unavoidable.nanoseconds()
    }

    /// Counts the pages of fresh memory, and what the test for overlap reads. Gives the nanoseconds
    /// for the pages that only a first call maps.
    fn add_setup(&self, traffic: &Traffic, share: f64, counts: &mut Counts) -> f64 {
        let (mut fresh, mut all) = (0.0, Counts::default());
        for patch in &traffic.footprints {
            let layout = &self.layouts.all[patch.layout];
            let elements = |count| patch.sides.iter().take(count).map(|it| it.1).product::<f64>();
            let bytes = patch.lines.all() * self.caches.line_bytes;
            fresh += if layout.is_fresh { bytes } else { 0.0 };
            all[Term::Page] += if layout.is_temporary { bytes / PAGE_BYTES } else { 0.0 };
            if self.role == Role::Plan {
                // Rows that are out of order take the longer, the more they are.
                let rows = if layout.tested_rows > 0 { elements(layout.tested_rows) } else { 0.0 };
                counts[Term::SortedRow] += rows * (rows.log2() / 4.0).max(1.0);
                counts[Term::Test] += if layout.is_inspected { elements(usize::MAX) } else { 0.0 };
            }
        }
        // An allocator keeps smaller blocks for the next call.
        counts[Term::Page] = if fresh > MAPPED_BYTES { fresh / PAGE_BYTES * share } else { 0.0 };
        all[Term::Page] -= counts[Term::Page] / share;
        all.nanoseconds()
    }
}

/// Of a run-time test, without those for each row.
fn comparisons(test: &Test) -> f64 {
    match test {
        Test::Build(_) | Test::Language | Test::Condition(_) => 0.0,
        Test::Parameters(_)
        | Test::Running(_)
        | Test::AtLeast(..)
        | Test::AtMost(..)
        | Test::AnyNegative(_) => 2.0,
        Test::Disjoint(footprints) => (footprints.len() as f64).powf(1.5) * 2.0,
    }
}
