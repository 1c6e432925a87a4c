//! Going through a file's regions, and through the parts of those that do better in parts.

use super::outcome::{Heading, Outcome};
use super::survey::Survey;
use super::{Optimized, steps};
use crate::diag::{Fault, Remark, Span};
use crate::front::{Unit, Unread};
use crate::ir::region::Region;
use crate::options::{Goal, Options, Scheduler, Selection};
use crate::report::document::{FORMAT, RegionReport, Report};
use crate::select::prospects;
use crate::select::stop::Stop;
use crate::target::prelude::Prelude;
use crate::target::splice::{self, Rewrite};
use std::collections::BTreeSet;
use std::rc::Rc;

/// `steered` is the region that the user gives a schedule for.
pub fn optimize(
    source: &[u8],
    unit: &Unit,
    steered: Option<Span>,
    options: &Options,
) -> Result<(Optimized, Vec<Rewrite>), Fault> {
    let is_taken = |name: &str| unit.is_taken(name);
    let prelude = Prelude::new(&is_taken);
    let mut pass = Pass {
        unit,
        steered,
        options,
        prelude: &prelude,
        survey: Survey::new(options),
        pending: Vec::new(),
        refusals: BTreeSet::new(),
        regions: Vec::new(),
        rewrites: Vec::new(),
    };
    for found in unit.regions() {
        match found {
            Ok(region) => {
                pass.pending.push((region, Origin::default()));
                while let Some((region, origin)) = pass.pending.pop() {
                    pass.visit(&Rc::new(region), origin)?;
                }
            }
            Err(Unread { function, line, marked, refusal }) => {
                let heading = Heading { unit, function, line, marked, fingerprint: None };
                pass.regions.push(heading.refused(&refusal, false));
            }
        }
    }
    let Pass { survey, regions, rewrites, .. } = pass;
    let hierarchy = survey.map(|survey| survey.finish(&regions)).transpose()?;
    let code = splice::splice(source, unit, &prelude, &rewrites);
    Ok((Optimized { code, report: Report { format: FORMAT, regions, hierarchy } }, rewrites))
}

struct Pass<'a> {
    unit: &'a Unit,
    steered: Option<Span>,
    options: &'a Options,
    prelude: &'a Prelude<'a>,
    survey: Option<Survey<'a>>,
    /// The parts still to visit, the next one last.
    pending: Vec<(Region, Origin)>,
    /// The parts of a region may be refused for the same reason as the whole.
    refusals: BTreeSet<(Span, String)>,
    regions: Vec<RegionReport>,
    rewrites: Vec<Rewrite>,
}

/// What a part keeps of the regions that it was cut from.
#[derive(Clone, Default)]
struct Origin {
    marked: bool,
    /// The loops and branches that it was taken out of, and why.
    steering: Vec<Remark>,
}

impl Pass<'_> {
    fn visit(&mut self, region: &Rc<Region>, mut origin: Origin) -> Result<(), Fault> {
        origin.marked |= region.marked;
        let heading = Heading { marked: origin.marked, ..Heading::of(self.unit, region) };
        let is_steered = self.steered == Some(region.span);
        let unchanged = heading.as_written();
        let choices = unchanged.key().and_then(|key| self.options.by_region.get(&key));
        let mut options = match choices {
            _ if is_steered => Options { scheduler: Scheduler::User, ..self.options.clone() },
            Some(choices) if choices.as_written => {
                self.regions.push(unchanged);
                return Ok(());
            }
            Some(choices) => choices.apply(self.options),
            None => self.options.clone(),
        };
        options.thrifty &= !origin.marked;
        let mut report = match self.outcome(&heading, region, &options) {
            Ok(None) => return Ok(()),
            Ok(Some(Outcome { report, rewrite })) => {
                let may_shrink = options.goal == Goal::Memory
                    || matches!(options.selection, Selection::Within(_));
                self.rewrites.extend(rewrite.map(|rewrite| Rewrite { may_shrink, ..rewrite }));
                report
            }
            Err(Stop::Unpromising) => heading.passed_over(),
            Err(stop) if is_steered => return Err(stop.fault(region.span)),
            Err(Stop::HidesNests(remark)) => {
                let at = remark.span;
                if origin.steering.iter().all(|known| known.span != at) {
                    origin.steering.push(remark);
                }
                self.split(region, at, &origin);
                return Ok(());
            }
            Err(stop) => {
                let refusal = stop.refusal(region.span);
                if !region.marked && matches!(stop, Stop::Refused(_)) {
                    self.split(region, refusal.span, &origin);
                }
                if !self.refusals.insert((refusal.span, refusal.reason.clone())) {
                    return Ok(());
                }
                // A part that is tried again in parts of its own earns no warning.
                let entry = heading.refused(&refusal, stop.is_internal());
                RegionReport { marked: region.marked, ..entry }
            }
        };
        let around = origin.steering.iter().filter(|remark| remark.span.contains(region.span));
        report.enclosing = around.map(|remark| heading.remark(remark)).collect();
        self.regions.push(report);
        Ok(())
    }

    /// Absent for calls that were a region only for the sake of inlining them.
    fn outcome(
        &mut self,
        heading: &Heading,
        region: &Rc<Region>,
        options: &Options,
    ) -> Result<Option<Outcome>, Stop> {
        let treated = match steps::treat_opened(heading, region, self.prelude, options) {
            Some(treated) => treated,
            None if !region.marked && region.count_loops() == 0 => return Ok(None),
            None if options.thrifty && !prospects::is_worth_modelling(region, options) => {
                return Err(Stop::Unpromising);
            }
            None => steps::treat(heading, region, self.prelude, options)?,
        };
        match &mut self.survey {
            Some(survey) => survey.revise(treated, heading, self.prelude, options).map(Some),
            None => Ok(Some(treated.outcome)),
        }
    }

    /// Queues the parts of a region around what stands `at` a place.
    fn split(&mut self, region: &Region, at: Span, origin: &Origin) {
        let parts = self.unit.split(region, at).into_iter().rev();
        self.pending.extend(parts.map(|part| (part, origin.clone())));
    }
}
