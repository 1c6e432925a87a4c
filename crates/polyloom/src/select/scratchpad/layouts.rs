//! The orders that are tried for a scratchpad, each as a family of plans with one size to choose.

use crate::diag::Gain;
use crate::model::assumptions::{Assumption, Test};
use crate::model::scop::{Array, Scop};
use crate::options::{Fuse, Goal, Scheduler};
use crate::plan::{LoopKind, Node, Plan};
use crate::schedule::tree::Schedule;
use crate::schedule::two_phase::{self, Placement};
use crate::schedule::{original, pluto};
use crate::select::analysed::Analysed;
use crate::select::stop::Stop;
use crate::select::strategy::Facts;
use crate::transform::recipes::pipeline::{Fusion, Pipeline};
use crate::transform::recipes::product;
use crate::transform::recipes::steps::{Shape, Steps};
use crate::transform::{Fallible, Group, storage};
use itertools::Itertools;
use polyloom_isl::{Dim, Set};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Stages fused by rows, in overlapped strips of columns.
    Columns(Scheduler),
    /// The same with whole rows, whose length is then bounded.
    Rows(Scheduler),
    /// The same inside a loop over frames.
    Frames(Scheduler),
    /// Stages over a signal, in overlapped blocks of samples.
    Samples,
    /// The same fused sample by sample, as a recurrence needs, with the temporaries in rings.
    Signal,
    /// Each nest on its own.
    Nests(Scheduler, Shape),
}

/// The most promising first, since the search ends once a plan moves little more than it must.
pub fn promising(scop: &Scop) -> polyloom_isl::Result<Vec<Layout>> {
    use Scheduler::{Original, Pluto, Rows, TwoPhase};
    let nests =
        |shapes: &[Shape]| shapes.iter().map(|&it| Layout::Nests(Original, it)).collect_vec();
    let mut layouts = Vec::new();
    let nests_of_text = scop.statements.iter().filter(|it| it.depth() > 0).map(|it| it.position[0]);
    let is_one_nest = nests_of_text.into_iter().all_equal();
    let is_declared = |it: &Array| it.symbol.is_some_and(|id| scop.region.symbol(id).ty.is_array());
    let has_stages = !is_one_nest
        || scop.arrays.iter().any(|it| it.is_temporary() || it.home.is_none() && is_declared(it));
    // Whole rows make simpler code, but only declared bounds let them do without the original loops.
    let has_short_rows = widths(scop)?.is_some_and(|it| it.is_empty());
    if product::has_product(scop)? {
        layouts.extend(nests(&[Shape::Panels]));
        layouts.extend((scop.statements.len() > 1).then_some(Layout::Nests(Pluto, Shape::Panels)));
    }
    if has_stages && scop.arrays.iter().any(|it| it.rank > 1 && it.home.is_some()) {
        layouts.extend(has_short_rows.then_some(Layout::Rows(TwoPhase)));
        layouts.extend([Layout::Columns(TwoPhase), Layout::Columns(Rows)]);
        layouts.extend([Layout::Rows(TwoPhase), Layout::Rows(Rows)]);
        layouts.extend(
            [Layout::Frames(Rows), Layout::Frames(TwoPhase)].into_iter().filter(|_| is_one_nest),
        );
    } else if has_stages {
        layouts.extend([Layout::Samples, Layout::Signal]);
    }
    layouts.extend(has_short_rows.then_some(Layout::Nests(Original, Shape::Lines)));
    layouts.extend(nests(&[
        Shape::Strips,
        Shape::Lines,
        Shape::Blocks,
        Shape::Squares,
        Shape::Panels,
    ]));
    Ok(layouts.into_iter().fold(Vec::new(), |mut all, it| {
        all.extend((!all.contains(&it)).then_some(it));
        all
    }))
}

/// A layout with all that does not depend on the size.
pub struct Family<'a> {
    pub layout: Layout,
    original: &'a Scop,
    model: Analysed<'a>,
    placement: Option<Placement>,
    pub schedule: Schedule,
    /// The parameters that bound the length of a row, where rows stay whole.
    widths: Vec<usize>,
}

impl Layout {
    pub fn scheduler(self) -> Scheduler {
        match self {
            Layout::Columns(it) | Layout::Rows(it) | Layout::Frames(it) | Layout::Nests(it, _) => {
                it
            }
            Layout::Samples | Layout::Signal => Scheduler::TwoPhase,
        }
    }

    /// Whether its buffers may grow with the square of the size.
    pub fn has_areas(self) -> bool {
        matches!(self, Layout::Nests(_, Shape::Strips | Shape::Squares | Shape::Panels))
    }

    /// Whether it gains only where an element is used along a whole loop, or in a transposition.
    pub fn is_for_reuse(self) -> bool {
        matches!(self, Layout::Nests(_, Shape::Blocks | Shape::Squares | Shape::Panels))
    }

    pub fn note(self, size: i64) -> Option<(Gain, String)> {
        Some(match self {
            Layout::Columns(_) => {
                (Gain::Fused, format!("stages fused by rows, in strips of {size} columns"))
            }
            Layout::Rows(_) | Layout::Frames(_) => (Gain::Fused, "stages fused by rows".into()),
            Layout::Samples | Layout::Signal => {
                (Gain::Fused, format!("stages fused in blocks of {size} samples"))
            }
            Layout::Nests(_, Shape::Lines) => return None,
            Layout::Nests(..) => (Gain::Tiled, format!("long loops are cut at {size} iterations")),
        })
    }
}

impl<'a> Family<'a> {
    /// `None` if the region has no such order.
    pub fn new(facts: &'a Facts, layout: Layout) -> Result<Option<Family<'a>>, Stop> {
        let mut model = Analysed::unchanged(&facts.model.scop, &facts.model.dependences);
        if layout.scheduler() == Scheduler::Rows {
            model = model.with_bounded_windows()?.unwrap_or(model);
        }
        let (scop, dependences) = (&*model.scop, &*model.dependences);
        let placement = match layout {
            Layout::Nests(..) => None,
            Layout::Samples | Layout::Signal => {
                Some(two_phase::schedule(scop, dependences, Goal::Memory)?)
            }
            _ if layout.scheduler() == Scheduler::TwoPhase => {
                Some(two_phase::schedule(scop, dependences, Goal::Speed)?)
            }
            _ => match Fusion::find(scop, dependences)? {
                Some(fusion) => Some(fusion.placement()?),
                None => return Ok(None),
            },
        };
        let schedule = match (&placement, layout.scheduler()) {
            (Some(placement), _) => placement.schedule.clone(),
            (_, Scheduler::Pluto) => {
                pluto::schedule(scop, dependences, Fuse::Max, facts.options.coefficient_bound)?
            }
            _ => original::schedule(scop),
        };
        let original = &facts.region.scop;
        let widths = match layout {
            Layout::Rows(_) | Layout::Frames(_) | Layout::Nests(_, Shape::Lines) => {
                widths(original)?.unwrap_or_default()
            }
            _ => Vec::new(),
        };
        Ok(Some(Family { layout, original, model, placement, schedule, widths }))
    }

    /// Whether the size changes anything. A macro is bounded by its own value.
    pub fn has_size(&self) -> bool {
        let is_open = |&at: &usize| self.original.parameters[at].known_value.is_none();
        !matches!(self.layout, Layout::Rows(_) | Layout::Frames(_))
            || self.widths.iter().any(is_open)
    }

    /// Whether a smaller size leaves more calls to the original loops.
    pub fn bounds_rows(&self) -> bool {
        !self.widths.is_empty()
    }

    /// The plan with its steps marked and its temporaries contracted.
    pub fn plan(&self, size: i64) -> polyloom_isl::Result<Option<Plan>> {
        let (scop, dependences) = (&self.bounded(size), &*self.model.dependences);
        let pipeline = self.placement.as_ref().map(|it| Pipeline::new(scop, dependences, it));
        let in_steps = |shape| {
            let root = Steps(shape, size).cut(&Group::new(scop, dependences, &self.schedule));
            root.map(|root| Plan { scop: scop.clone(), root })
        };
        let plan = match (self.layout, pipeline) {
            (Layout::Nests(_, shape), _) => Some(in_steps(shape)?),
            (Layout::Signal, _) => Some(in_steps(Shape::Blocks)?),
            (Layout::Samples, Some(it)) => {
                it.by_blocks(Some(size), |_| Ok(Some(LoopKind::Steps)))?
            }
            (Layout::Columns(_), Some(it)) => {
                it.by_columns(size, |_| Ok(LoopKind::Steps))?.map(by_rows)
            }
            (Layout::Frames(_), Some(it)) => {
                let Plan { scop, root } = it.by_rows(None)?;
                Some(by_rows(by_rows(Plan { scop, root })))
            }
            (_, pipeline) => pipeline.map(|it| it.by_rows(None)).transpose()?.map(by_rows),
        };
        let Some(Plan { scop, root }) = plan else { return Ok(None) };
        let goal = if self.layout == Layout::Signal { Goal::Memory } else { Goal::Speed };
        let root = storage::assign(&scop, dependences, root, goal)?;
        storage::return_home(self.original, Plan { scop, root }).map(Some)
    }

    /// The model for rows of a bounded length. Longer ones are left to the original loops.
    fn bounded(&self, size: i64) -> Scop {
        let mut scop = self.model.scop.clone().into_owned();
        for &at in &self.widths {
            let most = scop.parameters[at].known_value.unwrap_or(size);
            let allowed = scop.space.universe().upper_bound(Dim::Param, at, most);
            let text =
                format!("{} <= {most}, so that rows fit the scratchpad", scop.parameters[at].name);
            scop.context = scop.context.intersect(&allowed);
            scop.assumptions.push(Assumption { test: Test::Parameters(allowed), text });
        }
        scop
    }
}

/// Makes the steps of each nest its rows, which lie inside any loop that is marked already.
fn by_rows(plan: Plan) -> Plan {
    fn has_loop(node: &Node) -> bool {
        matches!(node, Node::Loop(..)) || node.children().iter().any(has_loop)
    }
    fn marked(node: &Node) -> Node {
        match node {
            Node::Loop(LoopKind::Steps, strip) => marked(strip).in_loop(LoopKind::Sequential),
            Node::Loop(_, row) if has_loop(row) => row.clone().in_loop(LoopKind::Steps),
            Node::Sequence(parts) => Node::Sequence(parts.iter().map(marked).collect()),
            other => other.clone(),
        }
    }
    Plan { root: marked(&plan.root), ..plan }
}

/// The fewest parameters whose bounds also bound the rows of every array, if any do.
fn widths(scop: &Scop) -> polyloom_isl::Result<Option<Vec<usize>>> {
    let mut rows: Vec<(Set, usize)> = Vec::new();
    let accesses =
        scop.statements.iter().flat_map(|it| it.accesses.iter().map(move |own| (it, own)));
    for (statement, access) in accesses.filter(|it| it.1.is_certain()) {
        let touched = statement.domain.apply(&access.relation).intersect_params(&scop.context);
        let is_open = |at: usize| Ok(touched.coordinate_range(at)?.is_none().then_some(at));
        let open = (1..scop.array(access.array).rank).rev().try_find_map(is_open)?;
        rows.extend(open.filter(|_| touched.is_empty() == Ok(false)).map(|at| (touched, at)));
    }
    let suffice = |bounded: &[usize]| {
        let bound = |all: Set, &at: &usize| {
            all.upper_bound(Dim::Param, at, scop.parameters[at].known_value.unwrap_or(1 << 20))
        };
        let allowed = bounded.iter().fold(scop.space.universe(), bound);
        rows.iter().try_all(|(touched, at)| {
            Ok(touched.intersect_params(&allowed).coordinate_range(*at)?.is_some())
        })
    };
    let mut widths = (0..scop.parameters.len()).collect_vec();
    if !suffice(&widths)? {
        return Ok(None);
    }
    for at in widths.clone() {
        let others = widths.iter().copied().filter(|&it| it != at).collect_vec();
        if suffice(&others)? {
            widths = others;
        }
    }
    Ok(Some(widths))
}
