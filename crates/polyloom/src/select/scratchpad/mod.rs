//! The plan for a machine with a scratchpad: the one that fits it and moves the fewest bytes.
//!
//! Each of the `layouts` has one size, the side of a tile or the width of a strip. A few small
//! plans tell how its buffers grow with that, and so the greatest size that fits. For memory, the
//! size is then halved while that costs next to nothing.

mod layouts;
mod remarks;

use super::candidate::{Candidate, Verdict};
use super::stop::Stop;
use super::strategy::Facts;
use super::{budget, planning};
use crate::cost::off_chip::{OffChip, is_direct};
use crate::cost::storage::element_bytes;
use crate::cost::values::{SizeSource, Values};
use crate::deps::{self, AccessId};
use crate::diag::{Note, Remark};
use crate::ir::region::Region;
use crate::ir::tree::{Callee, ExprKind, Stmt};
use crate::model::scop::{Afterwards, Scop};
use crate::options::{Goal, Options, Selection, Tiling};
use crate::plan::staging::{Buffering, Scratchpad};
use crate::plan::{BreakEven, Plan};
use crate::target::tuning::scratchpad::{
    AS_GOOD, BYTES_PER_COPY, FEWEST_BYTES, LARGEST_SIZE, NEAR_THE_LEAST, SHORT_LOOP,
};
use crate::timeline;
use crate::transform::staging::{self, Obstacle};
use itertools::Itertools;
use layouts::Family;
use polyloom_isl::{Budget, Dim, work_left};

/// The side of the first tiles that are tried, where the usual ones are too large.
const SMALL_PROBE: i64 = 8;

/// What a region may take of the scratchpad, if the machine has one.
pub fn available(options: &Options) -> Option<Scratchpad> {
    let level = options.hierarchy.as_ref()?.scratchpad()?;
    let budget = if let Selection::Within(bytes) = options.selection { Some(bytes) } else { None };
    let bytes = level.bytes.into_iter().chain(budget).chain(options.scratchpad_share).min()?;
    Some(Scratchpad { section: level.section.clone()?, bytes: bytes.min(i32::MAX as u64) as i64 })
}

/// The plan in the scratchpad, or else why there is none.
pub fn plan(
    facts: &Facts,
    scratchpad: &Scratchpad,
) -> Result<Result<Candidate, &'static str>, Stop> {
    let (scop, options) = (&facts.region.scop, facts.options);
    if let Some(rival) = options.scratchpad_rival {
        return Ok(Err(rival));
    } else if calls_loops(&scop.region) {
        return Ok(Err("a function that the loops call may use it too"));
    } else if options.tiling == Tiling::Off {
        return Ok(Err("the loops are not to be tiled"));
    }
    let (values, sources) = Values::choose(scop, &options.sizes)?;
    let written =
        OffChip::of(&Candidate::as_written(scop, &facts.region.dependences)?.plan, &values)?;
    if written.bytes() < FEWEST_BYTES {
        return Ok(Err("the loops touch too little memory"));
    }
    let (least, longest) = compulsory(scop, &values)?;
    let asked = match &options.tiling {
        Tiling::Sizes(sizes) => sizes.first().copied(),
        _ => options.strip_width,
    };
    let known = (!sources.contains(&SizeSource::Typical)).then_some(longest);
    let known = known.or(longest_declared(scop, &values, &sources)?).map(|it| it + SHORT_LOOP);
    let largest = asked.map(i64::from).or(known).unwrap_or(LARGEST_SIZE).min(LARGEST_SIZE);
    let search = Search { facts, scratchpad, values, largest };
    let mut best: Option<(Family, Trial)> = None;
    for layout in layouts::promising(scop)? {
        if best.as_ref().is_some_and(|it| it.1.streams_a_stencil()) && layout.is_for_reuse() {
            continue;
        }
        let share = Budget { work: work_left() / 4, time: options.time_budget / 4 };
        let found = budget::within(share, || match Family::new(facts, layout)? {
            Some(family) => Ok(search.largest(&family)?.map(|trial| (family, trial))),
            None => Ok(None),
        });
        match found {
            Ok(Some(found))
                if best.as_ref().is_none_or(|it| found.1.cost * AS_GOOD < it.1.cost) =>
            {
                best = Some(found);
            }
            Ok(_) | Err(Stop::NoSchedule(_) | Stop::Exhausted(_)) => {}
            Err(stop) => return Err(stop),
        }
        if best.as_ref().is_some_and(|it| it.1.cost <= least * NEAR_THE_LEAST) {
            break;
        }
    }
    let Some((family, mut trial)) = best else {
        return Ok(Err("no order of the loops has buffers that fit it and that copies can fill"));
    };
    if trial.bytes > written.bytes() * NEAR_THE_LEAST || trial.cost > cost(&written) {
        return Ok(Err("no order of the loops moves fewer bytes through it"));
    }
    if options.goal == Goal::Memory {
        trial = search.smallest(&family, trial)?;
    }
    Ok(Ok(finished(facts, &family, trial)?))
}

/// Whether the region calls a function with loops, which may be a region of its own.
fn calls_loops(region: &Region) -> bool {
    let (mut pending, mut has_loop) = (Vec::from_iter(&region.body), false);
    let mut seen = std::collections::BTreeSet::new();
    while let Some(stmt) = pending.pop() {
        stmt.walk(&mut |node| {
            if let ExprKind::Call(Callee::Helper(id), _) = node.kind
                && seen.insert(id.0)
            {
                has_loop |= region.helpers[id.0].body.iter().any(Stmt::has_loop);
                pending.extend(&region.helpers[id.0].body);
            }
        });
    }
    has_loop
}

fn finished(facts: &Facts, family: &Family, trial: Trial) -> Result<Candidate, Stop> {
    let Trial { size, plain, staged, left, .. } = trial;
    let (region, layout) = (facts.region, family.layout);
    let candidate = Candidate::new(plain, layout.scheduler(), family.schedule.clone());
    let mut candidate = planning::settle_storage(&region.scop, &region.dependences, candidate)?;
    let span = region.scop.region.span;
    candidate.notes.splice(
        ..0,
        layout.note(size).map(|(gain, text)| Note { gain, remark: Remark { span, text } }),
    );
    candidate.notes.extend(remarks::notes(&staged));
    let (remarks, verdict) =
        (remarks::left_off_chip(&staged, &left), Verdict::Profitable(BreakEven::always()));
    Ok(Candidate { plan: staged, remarks, verdict, ..candidate })
}

/// The bytes that any plan moves, and the greatest subscript.
fn compulsory(scop: &Scop, values: &Values) -> Result<(f64, i64), Stop> {
    let (mut bytes, mut longest) = (0.0, 0);
    for (array, accesses) in scop.arrays.iter().zip(deps::accesses_by_array(scop)) {
        let exact = accesses.into_iter().filter_map(|id| deps::exact_relation(scop, id));
        let touched =
            exact.map(|it| values.bind(&it).range()).reduce(|a, b| a.union(&b).coalesce());
        let Some(touched) = touched.filter(|_| array.rank > 0) else { continue };
        for at in 0..array.rank {
            longest = longest.max(touched.coordinate_range(at)?.map_or(0, |it| *it.end()));
        }
        if array.home.is_some() && array.afterwards == Afterwards::Live {
            bytes += touched.estimated_count()? * element_bytes(array);
        }
    }
    Ok((bytes, longest))
}

/// The greatest length of any array, if all are declared with lengths that this build knows.
fn longest_declared(
    scop: &Scop,
    values: &Values,
    sources: &[SizeSource],
) -> Result<Option<i64>, Stop> {
    let mut longest = 0;
    for extent in scop.arrays.iter().filter(|it| it.home.is_some()).flat_map(|it| &it.extents) {
        let mut open = sources.iter().positions(|it| *it == SizeSource::Typical);
        match extent {
            Some(known) if open.all(|at| known.involves_dims(Dim::Param, at, 1) == Ok(false)) => {
                longest = longest.max(values.of(known)?);
            }
            _ => return Ok(None),
        }
    }
    Ok(Some(longest))
}

/// In bytes. An access that goes off chip on its own is as dear to start as a copy.
fn cost(traffic: &OffChip) -> f64 {
    traffic.bytes()
        + BYTES_PER_COPY * (traffic.copies + traffic.direct_accesses.iter().sum::<f64>())
}

struct Search<'a> {
    facts: &'a Facts<'a>,
    scratchpad: &'a Scratchpad,
    values: Values,
    largest: i64,
}

/// One plan of a family, before and after staging.
struct Trial {
    size: i64,
    plain: Plan,
    staged: Plan,
    left: Vec<(AccessId, Obstacle)>,
    /// What it moves off chip, and its [`cost`]. Both are infinite until it is priced.
    bytes: f64,
    cost: f64,
}

impl Trial {
    fn streams_a_stencil(&self) -> bool {
        self.left.is_empty()
            && self.staged.root.staged().iter().any(|it| it.buffering == Buffering::Ring)
    }
}

impl Search<'_> {
    fn trial(&self, family: &Family, size: i64) -> Result<Option<Trial>, Stop> {
        let Some(plain) = family.plan(size)? else { return Ok(None) };
        let (staged, left) =
            staging::stage(&self.facts.region.scop, &plain, self.scratchpad.clone())?;
        Ok(Some(Trial { size, plain, staged, left, bytes: f64::INFINITY, cost: f64::INFINITY }))
    }

    /// The trial with its cost, if it can be used.
    fn priced(&self, trial: Trial) -> Result<Option<Trial>, Stop> {
        let Plan { scop, root } = &trial.staged;
        let sites = timeline::sites(scop, root);
        let is_allocated = |it: &timeline::Use| {
            scop.array(it.access.array).home.is_none() && is_direct(&trial.staged, it)
        };
        let needs_heap = timeline::uses_by_array(scop, &sites).iter().flatten().any(is_allocated);
        if !(1..=self.scratchpad.bytes).contains(&trial.staged.scratchpad_bytes())
            || needs_heap && !scop.region.may_allocate()
            || scop.context.is_disjoint(&self.values.point(&scop.space))?
        {
            return Ok(None);
        }
        let traffic = OffChip::of(&trial.staged, &self.values)?;
        Ok(Some(Trial { bytes: traffic.bytes(), cost: cost(&traffic), ..trial }))
    }

    /// The greatest size that is expected to fit, from plans at the `first` size and some `step`s further.
    fn extrapolated(&self, family: &Family, first: i64, step: i64) -> Result<Option<i64>, Stop> {
        let (room, mut taken) = (self.scratchpad.bytes as f64, Vec::new());
        for probe in 0..if family.layout.has_areas() { 3 } else { 2 } {
            let Some(trial) = self.trial(family, first + probe * step)? else { return Ok(None) };
            taken.push(trial.staged.scratchpad_bytes() as f64);
            // In larger plans some array would stay off chip, and hide how they grow.
            if family.layout.has_areas()
                && probe == 0
                && first > SMALL_PROBE
                && taken[0] > room / 2.0
            {
                return self.extrapolated(family, SMALL_PROBE, SMALL_PROBE);
            }
        }
        let slope = taken[1] - taken[0];
        let bend = taken.get(2).map_or(0.0, |third| (third - taken[1] - slope).max(0.0));
        let fits = |&size: &i64| {
            let steps = (size - first) as f64 / step as f64;
            taken[0] + slope * steps + bend * steps * (steps - 1.0) / 2.0 <= room
        };
        let found = (2..=self.largest).take_while(fits).last();
        Ok(found.map(|it| if it < self.largest && it > 2 * SHORT_LOOP { it / 4 * 4 } else { it }))
    }

    fn largest(&self, family: &Family) -> Result<Option<Trial>, Stop> {
        let expected = match (family.has_size(), family.layout.has_areas()) {
            (false, _) => Some(self.largest),
            (true, true) => self.extrapolated(family, 32, 16)?,
            (true, false) => self.extrapolated(family, 80, 48)?,
        };
        let Some(mut size) = expected else { return Ok(None) };
        // Padding and short loops make the growth a little uneven.
        for shrinkage in [32, 8, 2, 2] {
            let Some(trial) = self.trial(family, size)? else { return Ok(None) };
            if trial.staged.scratchpad_bytes() <= self.scratchpad.bytes || !family.has_size() {
                return self.priced(trial);
            }
            size = (size - (size / shrinkage).max(1)).max(2);
        }
        Ok(None)
    }

    fn smallest(&self, family: &Family, mut best: Trial) -> Result<Trial, Stop> {
        let most = best.cost * AS_GOOD;
        while family.has_size() && !family.bounds_rows() && best.size >= 2 * SHORT_LOOP {
            let half =
                self.trial(family, (best.size + 1) / 2)?.map(|it| self.priced(it)).transpose()?;
            match half.flatten() {
                Some(half) if half.cost <= most => best = half,
                _ => break,
            }
        }
        Ok(best)
    }
}
