//! Which of a file's regions the user steers.

use crate::diag::{Fault, Span};
use crate::front::Unit;
use crate::ir::region::Region;
use crate::options::Options;
use crate::select::stop::Stop;
use itertools::Itertools;

/// `None` if the user gives no order.
pub fn span(unit: &Unit, options: &Options) -> Result<Option<Span>, Fault> {
    let is_asked = options.schedule.is_some() || options.transform.is_some();
    if !is_asked && (options.region.is_some() || options.assume.is_some()) {
        return Err(Fault::new("--region and --assume need a --schedule or a --transform"));
    }
    is_asked.then(|| Ok(region(unit, options)?.span)).transpose()
}

/// The one region that [`Options::region`] admits.
pub fn region(unit: &Unit, options: &Options) -> Result<Region, Fault> {
    let regions = unit.regions().into_iter().map(|found| match found {
        Ok(region) => {
            (region.function.clone(), region.line..=unit.line_of(region.span.end), Ok(region))
        }
        Err(unread) => (unread.function, unread.line..=unread.line, Err(unread.refusal)),
    });
    let regions = regions.collect_vec();
    let mut known =
        regions.iter().map(|(function, lines, _)| format!("{} in `{function}`", lines.start()));
    let help = format!("choose one with --region; there are regions at line {}", known.join(", "));
    if regions.is_empty() {
        return Err(Fault::new("the file has no loops to schedule"));
    }
    let admitted = regions.into_iter().filter(|(function, lines, _)| {
        options.region.as_ref().is_none_or(|wanted| {
            wanted == function || wanted.parse().is_ok_and(|line| lines.contains(&line))
        })
    });
    match admitted.at_most_one() {
        Ok(Some((_, _, region))) => {
            region.map_err(|refusal| Stop::Refused(refusal).fault(Span::default()))
        }
        Ok(None) => Err(Fault { help: Some(help), ..Fault::new("no region matches --region") }),
        Err(_) => Err(Fault { help: Some(help), ..Fault::new("there are several regions") }),
    }
}
