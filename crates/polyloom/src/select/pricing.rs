//! What a plan gains over the original, at every size that the region may be called with.

use super::AnalysedRegion;
use super::baseline::Baseline;
use super::break_even;
use super::candidate::Candidate;
use super::stop::Stop;
use crate::codegen;
use crate::cost::grid::Grid;
use crate::cost::time::{Prediction, Profile, Role, Time, gangs};
use crate::cost::values::Values;
use crate::model::scop::Scop;
use crate::options::{Options, Vectorize};
use crate::plan::BreakEven;
use crate::target::machine::Machine;
use crate::target::thresholds::{BURDEN, BURDEN_IN_A_LOOP, TRUST_IN_THE_USER};
use itertools::Itertools;

/// A plan must gain with one thread and with two. More only widen a gain from threads.
const THREADS: [u32; 2] = [1, 2];

/// Tells the names that the file already has.
pub type IsTaken<'a> = &'a dyn Fn(&str) -> bool;

pub struct Pricing<'a> {
    region: &'a AnalysedRegion,
    options: &'a Options,
    is_taken: IsTaken<'a>,
    machine: Machine,
    grid: Grid,
    /// What stands for [`THREADS`] in this build. Without OpenMP, the user's pragmas start none either.
    threads: [u32; 2],
    original: Baseline,
    /// For each number of threads and each point of the grid.
    times: [Vec<Time>; 2],
}

pub struct Priced {
    pub candidate: Candidate,
    profile: Profile,
    /// Where it is to run. Absent if it gains nowhere.
    pub break_even: Option<BreakEven>,
    /// Its gains beyond the model's error, summed over the sizes at which it runs.
    pub score: f64,
    /// At large sizes, how many times as long as a perfect plan the region would take with it.
    pub headroom: f64,
}

impl Priced {
    pub fn needs_threads(&self) -> bool {
        self.break_even.as_ref().is_none_or(|it| it.alone.is_none())
    }
}

impl<'a> Pricing<'a> {
    /// A `pipeline` is a model of the region that is fused by rows. Its sizes are the ones tried.
    pub fn new(
        region: &'a AnalysedRegion,
        pipeline: Option<&Scop>,
        options: &'a Options,
        is_taken: IsTaken<'a>,
    ) -> Result<Pricing<'a>, Stop> {
        let (scop, machine) = (&region.scop, Machine::of(options.target));
        let original = Baseline::new(region, &machine, is_taken)?;
        let is_pipeline = pipeline.is_some() || scop.region.heap.has_structs;
        let mut grid = Grid::new(pipeline.unwrap_or(scop), options.known_to_compile, is_pipeline)?;
        grid.favour(scop, &options.seen);
        let is_sequential = options.serial && !scop.region.dialect.has_openmp;
        let threads = if is_sequential { [0; 2] } else { THREADS };
        let times = times(|at, on| original.time(at, on), original.has_threads(), &grid, threads);
        Ok(Pricing { region, options, is_taken, machine, grid, threads, original, times })
    }

    pub fn has_vectors(&self) -> bool {
        self.region.scop.region.dialect.has_vectors && self.machine.vector_bytes > 0
    }

    pub fn price(&self, mut candidate: Candidate) -> Result<Priced, Stop> {
        // Wider registers than those of AVX2 lower the clock of some processors.
        let vector_bytes = if self.has_vectors() { self.machine.vector_bytes.min(32) } else { 0 };
        let mut draft = codegen::draft_with_gangs(
            &self.region.scop,
            &candidate.plan,
            self.is_taken,
            vector_bytes,
        )?;
        if self.options.vectorize == Vectorize::Auto {
            gangs::prune(&candidate.plan.scop, &mut draft, &self.machine)?;
        }
        candidate.note_gangs(&draft.body);
        let profile = Profile::new(&candidate.plan.scop, &draft, &self.machine, Role::Plan)?;
        let is_possible = self.region.scop.region.may_allocate() || !draft.needs_heap();
        let replaces = !self.region.scop.region.may_allocate()
            && !candidate.plan.replaced_temporaries().is_empty();
        candidate.draft = Some(draft);
        let trust = if self.options.is_shaped() { TRUST_IN_THE_USER } else { 1.0 };
        let own =
            times(|at, on| profile.time(at, on), profile.has_threads, &self.grid, self.threads);
        let [alone, shared] = [0, 1].map(|at| {
            let pairs = self.times[at].iter().zip(&own[at]);
            pairs.map(|(before, after)| after.speedup(before) * trust).collect_vec()
        });
        let serves = self.grid.real.is_none_or(|at| alone[at].max(shared[at]) > 1.0);
        let first = break_even::domain(&self.grid, &alone);
        let shared =
            if shared == alone { first.clone() } else { break_even::domain(&self.grid, &shared) };
        let alone = first;
        let is_inner_loop = self.region.scop.region.is_in_loop && self.grid.sides < 2;
        let burden = if is_inner_loop { BURDEN_IN_A_LOOP } else { BURDEN };
        let gains: f64 = alone.iter().chain(&shared).map(|it| it.score).sum();
        let score = (gains - burden * (THREADS.len() * self.grid.points.len()) as f64).max(0.0);
        let [alone, shared] = [alone, shared].map(|domain| domain.map(|it| it.thresholds));
        let score = if is_possible && serves { score } else { 0.0 };
        // A test of the sizes would keep the temporaries beside their buffers.
        let sizes = if replaces { BreakEven::always() } else { BreakEven { alone, shared } };
        let break_even = (score > 0.0).then_some(sizes);
        Ok(Priced { candidate, profile, break_even, score, headroom: self.headroom(&own) })
    }

    /// The geometric mean over the quarter of the points that take longest.
    fn headroom(&self, own: &[Vec<Time>; 2]) -> f64 {
        let at = usize::from(!self.options.serial);
        let pairs = self.times[at].iter().zip(&own[at]);
        let longest = pairs.sorted_by(|a, b| b.0.least.total_cmp(&a.0.least));
        let count = own[at].len().div_ceil(4);
        let least = |time: &Time| time.least / f64::from(THREADS[at]);
        let logs = longest
            .take(count)
            .map(|(a, b)| (a.nanoseconds().min(b.nanoseconds()) / least(a)).ln());
        (logs.sum::<f64>() / count as f64).exp()
    }

    /// For each of the calls that the options name, unless one of them leaves a size open.
    pub fn predictions(&self, priced: &Priced) -> Result<Vec<Prediction>, Stop> {
        let (scop, mut all) = (&self.region.scop, Vec::new());
        for given in &self.options.predictions {
            let value = |name: &str| given.iter().rfind(|it| it.0 == name).map(|it| it.1);
            let named = |at: usize| value(&scop.parameters[at].name);
            if self.grid.drivers().any(|(_, it)| {
                named(it.parameter).or(scop.parameters[it.parameter].known_value).is_none()
            }) {
                return Ok(Vec::new());
            }
            let values = self.grid.typical.iter().enumerate();
            let values = values.map(|(at, typical)| named(at).unwrap_or(*typical as i64)).collect();
            let threads = value("threads").and_then(|it| it.try_into().ok()).unwrap_or(1);
            let values = Values(values);
            let point = values.numbers();
            let built = if scop.region.dialect.has_openmp { threads } else { 0 };
            let (original, plan) =
                (self.original.time(&point, built), priced.profile.time(&point, built));
            let runs = priced.candidate.runs_at(&values, threads)?;
            all.push(Prediction::new(&original, &plan, runs));
        }
        Ok(all)
    }
}

fn times(
    time: impl Fn(&[f64], u32) -> Time,
    has_threads: bool,
    grid: &Grid,
    [one, two]: [u32; 2],
) -> [Vec<Time>; 2] {
    let on = |threads| grid.points.iter().map(|point| time(point, threads)).collect_vec();
    let alone = on(one);
    [alone.clone(), if has_threads && two > one { on(two) } else { alone }]
}
