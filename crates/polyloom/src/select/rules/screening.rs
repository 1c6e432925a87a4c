//! How much work a region is worth, judged from its text before any integer set is built.
//!
//! Most loops of a real program are short or stand alone, and a build that leaves polyloom switched on
//! pays for each plan twice: once to make it and once to compile it. So each loop body of an unmarked
//! region earns work in proportion to the iterations that some plan might speed up. The region is
//! given up when that is spent, and `polyloom cc` passes over one that earns too little for any plan.

use super::nests::{self, Loop, Reference};
use crate::cost::sizes;
use crate::diag::Refusal;
use crate::front::Unit;
use crate::ir::dialect::Vectorizer;
use crate::ir::region::Region;
use crate::ir::rounding::Rounding;
use crate::ir::types::{Float, Type, TypeKind};
use crate::options::{Goal, Options, Scheduler};
use crate::select::stop::Stop;
use crate::select::variant::Variant;
use crate::target::effort::{
    ANALYSIS_SHARE, BLOCK_TRIPS, FEWEST_ELEMENTS, FEWEST_OPERATIONS, HEAVY_BODY, HOT_WORK,
    LEAST_REUSE, LEAST_WORK, LONG_TRIPS, MOST_ANALYSIS, MOST_WORK_PER_BODY, NESTS_IN_A_FUNCTION,
    THOROUGH_ANALYSIS_SHARE, THOROUGH_WORK, UNKNOWN_TRIPS, WORK_FOR_THREADS, WORK_PER_ITERATION,
};
use itertools::Itertools;

/// With excess precision, the bits of a result depend on when the compiler stores it.
pub fn require_exact_types(region: &Region) -> Result<(), Stop> {
    let mut widened = None;
    for stmt in region.body.iter().filter(|_| region.dialect.excess_precision) {
        stmt.walk(&mut |node| match node.ty.kind {
            TypeKind::Float(float) | TypeKind::Complex(float) if float != Float::Extended => {
                widened.get_or_insert(node.span);
            }
            _ => {}
        });
    }
    widened.map_or(Ok(()), |span| {
        let reason = "this build computes with more precision than the type has";
        Err(Stop::Refused(Refusal::new(span, reason, "on x86, build with -msse2 -mfpmath=sse")))
    })
}

/// The loops that stand for a `memset` do not tell all that the call itself may alias.
pub fn require_plain_calls(region: &Region) -> Result<(), Stop> {
    region.call_to_inline(&region.body).map_or(Ok(()), |(span, helper)| {
        let reason = format!("`{}` uses `memset` or `memcpy`, and stays a call here", helper.name);
        Err(Stop::Refused(Refusal::new(span, reason, "write that as a loop over elements")))
    })
}

/// The output cannot hide from the compiler a rounding that happens inside a call.
pub fn require_visible_roundings(region: &Region) -> Result<(), Stop> {
    let call = region.first_call(&region.body, |helper| helper.rounding == Rounding::Inside);
    call.map_or(Ok(()), |(span, helper)| {
        let reason = format!(
            "`{}` stays a call here, and rounds a `double` to a `float` where gcc 12 might skip that",
            helper.name
        );
        Err(Stop::Refused(Refusal::new(span, reason, "compute in one of the two types there")))
    })
}

/// The operations of isl that a region may take.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// Until it has a plan. It is 0 if the region is passed over.
    pub work: u64,
    /// The part of that for the model and its dependences.
    pub analysis: u64,
}

/// Absent where the user has asked for a plan, so that only the options' budget holds.
pub fn allowance(
    unit: &Unit,
    variant: &Variant,
    is_marked: bool,
    options: &Options,
) -> Option<Allowance> {
    if is_marked || options.scheduler != Scheduler::Auto || options.has_scratchpad() {
        return None;
    }
    let region = &*variant.region;
    let loops = nests::of(region);
    let function = unit.own_functions().find(|(_, it)| it.body.span.contains(region.span));
    let part =
        function.map_or(1.0, |(_, it)| loops.len() as f64 / it.body.count_loops().max(1) as f64);
    // A compiler that may reorder a sum vectorizes it. Otherwise the gain is modest, and is lost in a
    // function that is mostly other loops.
    let is_kernel = part >= 0.5 || region.is_in_loop && variant.inlines_nests();
    let seeks_sums = !region.dialect.reorders_sums && (is_kernel || !options.selective);
    // The nests of a long function share its time, and a second try has less hope than the first.
    let weight = (part * NESTS_IN_A_FUNCTION).min(1.0) * if variant.is_modest { 0.5 } else { 1.0 };
    let earned =
        loops.iter().map(|own| weight * Body::new(region, &loops, own).work(options, seeks_sums));
    // The bodies that earn nothing are planned along with the others.
    let work: f64 = earned.clone().map(|work| work.max(LEAST_WORK)).sum();
    // It runs once, and its callees have plans of their own.
    let is_driver = options.imported.original(&region.function) == "main"
        && !region.is_in_loop
        && variant.inlines_nests();
    let is_hot = options.focus.functions.contains(options.imported.original(&region.function));
    let (work, share) = match options.goal == Goal::Speed && (options.selective || is_driver) {
        true if earned.sum::<f64>() < LEAST_WORK => (0.0, 0.0),
        true => (work, ANALYSIS_SHARE.min(MOST_ANALYSIS / work)),
        false if is_hot => (work + HOT_WORK, ANALYSIS_SHARE),
        false => (work + THOROUGH_WORK, THOROUGH_ANALYSIS_SHARE),
    };
    let raised = options.work_budget as f64 / Options::default().work_budget as f64;
    let work = work * raised.max(1.0);
    Some(Allowance { work: work as u64, analysis: (share * work) as u64 })
}

/// What runs in one loop, outside any inner one.
struct Body<'a> {
    region: &'a Region,
    loops: &'a [Loop],
    own: &'a Loop,
    /// The long loops around it, outermost first.
    long: Vec<usize>,
    /// Its references to large arrays.
    references: Vec<&'a Reference>,
}

impl<'a> Body<'a> {
    fn new(region: &'a Region, loops: &'a [Loop], own: &'a Loop) -> Body<'a> {
        let long = own.nest.iter().copied().filter(|&at| loops[at].trips >= LONG_TRIPS).collect();
        let is_large = |it: &&Reference| it.root.is_none_or(|id| is_large(&region.symbol(id).ty));
        Body {
            region,
            loops,
            own,
            long,
            references: own.references.iter().filter(is_large).collect(),
        }
    }

    fn work(&self, options: &Options, seeks_sums: bool) -> f64 {
        let repeats = if self.is_repeated() { UNKNOWN_TRIPS } else { 1.0 };
        let iterations = repeats * self.trips(self.own.nest.iter());
        let is_open_ended = iterations >= UNKNOWN_TRIPS;
        let may_thread = !options.serial && (self.own.calls_helper || !self.references.is_empty());
        let work = if self.passes_on_a_temporary() {
            // The array is large, even if a single loop runs through it.
            iterations.max(if is_open_ended { UNKNOWN_TRIPS * UNKNOWN_TRIPS } else { 0.0 })
        } else if may_thread || self.is_nest() && self.may_be_reordered(seeks_sums) {
            iterations
        } else {
            0.0
        };
        let work =
            work.max(if self.region.dialect.has_vectors { self.in_lanes(iterations) } else { 0.0 });
        let least = if may_thread && is_open_ended { WORK_FOR_THREADS } else { 0.0 };
        // A nest of many loops takes more work to plan, and is most of what its program does.
        let most = MOST_WORK_PER_BODY * (self.long.len() as f64 / 3.0).max(1.0);
        (WORK_PER_ITERATION * work).clamp(least, most)
    }

    /// The plain iterations that the body is worth, if a compiler is likely to leave it scalar and a gang is not.
    fn in_lanes(&self, iterations: f64) -> f64 {
        let Loop { operations, defeats_compilers, has_ordered_sum, .. } = *self.own;
        // The canonical form has dropped a recurrence if it has moved a read.
        let is_freed = self.own.has_false_recurrence
            || !self.region.obligations.moved_reads.is_empty() && !has_ordered_sum;
        let written = self.references.iter().filter_map(|it| it.root).counts();
        let may_recur = written.values().any(|&it| it > 1)
            || self.references.iter().any(|it| !it.address.far.is_empty());
        let is_heavy = operations >= HEAVY_BODY;
        let stays_scalar = defeats_compilers
            || is_freed
            || self.region.dialect.vectorizer != Vectorizer::Full
            || may_recur && self.is_nest() && operations >= FEWEST_OPERATIONS
            || is_heavy && (has_ordered_sum || may_recur);
        let is_long = iterations >= UNKNOWN_TRIPS;
        let iterations = match self.is_nest() {
            true => iterations,
            // A single loop with a heavy body usually runs over a whole image, or all particles.
            false if is_heavy && iterations >= UNKNOWN_TRIPS / BLOCK_TRIPS => {
                UNKNOWN_TRIPS * UNKNOWN_TRIPS
            }
            // This one is simple to plan, and its gain is certain.
            false if is_long && (is_freed && !defeats_compilers || self.is_map()) => {
                2.0 * LEAST_WORK / WORK_PER_ITERATION
            }
            false => 0.0,
        };
        if stays_scalar && operations > 0 {
            // A branch or a call takes as long as the operations around it.
            let operations = operations << usize::from(defeats_compilers);
            iterations * (operations as f64 / FEWEST_OPERATIONS as f64).max(1.0)
        } else {
            0.0
        }
    }

    /// Whether it runs along rows and stores its results, with nothing in the way but a branch or an exact function.
    fn is_map(&self) -> bool {
        let Loop { defeats_compilers, has_ordered_sum, calls_helper, stores, .. } = *self.own;
        let is_along_a_row = |it: &&Reference| {
            !it.address.is_data && !it.address.is_piecewise && it.address.far.is_empty()
        };
        defeats_compilers
            && stores
            && !has_ordered_sum
            && !calls_helper
            && self.references.iter().all(is_along_a_row)
    }

    fn trips<'l>(&self, loops: impl Iterator<Item = &'l usize>) -> f64 {
        loops.map(|&at| self.loops[at].trips).product()
    }

    /// Two loops that form a triangle are mostly a short recursion, as Levinson's is.
    fn is_nest(&self) -> bool {
        let is_triangle = matches!(self.long[..], [_, inner] if self.loops[inner].is_triangular);
        (self.long.len() > 1 || self.is_repeated()) && !is_triangle
    }

    /// Whether it is a long loop in a short one, which a loop outside the region runs again and again.
    fn is_repeated(&self) -> bool {
        let is_innermost = self.long.last() == self.own.nest.last();
        self.region.is_in_loop && self.long.len() == 1 && self.own.nest.len() > 1 && is_innermost
    }

    fn may_be_reordered(&self, seeks_sums: bool) -> bool {
        let is_regular =
            !self.references.is_empty() && self.references.iter().all(|it| !it.address.is_data);
        let has_chain = seeks_sums && self.own.has_ordered_sum;
        let has_borders =
            self.references.iter().any(|it| it.address.is_piecewise && !it.address.is_data);
        has_borders
            || is_regular && (has_chain || self.reuses_its_data() || self.runs_across_rows())
    }

    /// Whether it touches each element many times, as in a product, a filter or a stencil in time.
    fn reuses_its_data(&self) -> bool {
        self.references.iter().all(|Reference { address, .. }| {
            let onwards = &address.loops() - &address.sliding;
            self.trips(self.own.nest.difference(&onwards)) >= LEAST_REUSE
        })
    }

    /// Whether its innermost long loop steps from row to row of an array that another runs along.
    fn runs_across_rows(&self) -> bool {
        let Some((inner, outer)) = self.long.split_last() else { return false };
        self.references.iter().any(|Reference { address, .. }| {
            address.far.contains(inner) && outer.iter().any(|it| address.near.contains(it))
        })
    }

    /// Whether it shares a large array, which nothing reads after the region, with another loop.
    fn passes_on_a_temporary(&self) -> bool {
        let roots = self.references.iter().filter_map(|it| it.root).unique();
        roots.filter(|&id| self.region.symbol(id).temporary.is_some()).any(|id| {
            let uses = |it: &&Loop| it.references.iter().any(|it| it.root == Some(id));
            self.loops.iter().filter(uses).count() > 1
        })
    }
}

/// Whether an object of this type may hold, or lead to, many elements.
fn is_large(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Record(_)) || typical_elements(ty) >= FEWEST_ELEMENTS
}

fn typical_elements(ty: &Type) -> f64 {
    match &ty.kind {
        TypeKind::Array(element, Some(length)) => {
            sizes::typical_length(length) * typical_elements(element)
        }
        TypeKind::Array(_, None) | TypeKind::Pointer(_) => FEWEST_ELEMENTS,
        _ => 1.0,
    }
}
