//! The tests of a model's assumptions, at run time and when the output is compiled.

pub mod parameters;
mod passes;
mod points;
mod spans;

use super::lines::Line;
use super::printer::Printer;
use super::threads;
use crate::ir::region::BuildCheck;
use crate::loops::Index;
use crate::model::assumptions::{Pass, Term, Test};
use crate::model::scop::Scop;
use crate::plan::{BreakEven, Threshold};
use itertools::Itertools;
use polyloom_isl::{Result, Set};

/// After the setup, the assumptions hold if all the conditions do. They are evaluated in order.
#[derive(Default)]
pub struct Guards {
    pub setup: Vec<Line>,
    pub conditions: Vec<String>,
    /// Where those hold and these do not, there is nothing to do.
    pub running: Vec<String>,
}

/// What the model assumes of macros that cannot be overridden.
pub fn pins(scop: &Scop) -> Vec<BuildCheck> {
    let checks = scop.assumptions.iter().filter_map(|assumption| match &assumption.test {
        Test::Build(test) => Some(BuildCheck { test: test.clone(), text: assumption.text.clone() }),
        _ => None,
    });
    checks.collect()
}

/// Small calls fail the test of what is `worthwhile`, so that comes before the costly tests.
pub fn tests(scop: &Scop, printer: &Printer, worthwhile: &BreakEven) -> Result<Guards> {
    let mut guards = Guards::default();
    guards
        .conditions
        .extend(scop.region.trusts_exports.then(|| printer.require("PL_OWN_FUNCTIONS")));
    let mut enough_work = break_even(printer, worthwhile)?;
    for assumption in &scop.assumptions {
        if matches!(
            assumption.test,
            Test::AtLeast(..) | Test::AtMost(..) | Test::AnyNegative(_) | Test::Disjoint(_)
        ) {
            guards.conditions.append(&mut enough_work);
        }
        match &assumption.test {
            Test::Parameters(set) => guards.conditions.extend(printer.conditions(set)?),
            Test::Condition(condition) => guards.conditions.push(condition.to_string()),
            Test::AtLeast(terms, least) => {
                guards.conditions.push(bounded(printer, terms, false, *least)?)
            }
            Test::AtMost(terms, most) => {
                guards.conditions.push(bounded(printer, terms, true, *most)?)
            }
            Test::AnyNegative(sums) => {
                let each: Vec<_> =
                    sums.iter().map(|it| bounded(printer, it, true, -1)).try_collect()?;
                guards.conditions.push(format!("({})", each.join(" || ")));
            }
            Test::Disjoint(footprints) => {
                if assumption
                    .test
                    .passes()
                    .any(|it| matches!(it.pass, Pass::Runs | Pass::Through(..)))
                {
                    // Nothing but threads repays a pass over runs.
                    guards
                        .conditions
                        .push(format!("{} > 1", printer.require("PL_ALLOWED_THREADS")));
                }
                let earlier = guards.conditions.drain(..).unique().collect_vec();
                let (setup, passed) = spans::all_apart(printer, footprints, &earlier)?;
                guards.setup.extend(setup);
                guards.conditions.push(passed);
            }
            Test::Running(set) => guards.running.extend(printer.conditions(set)?),
            Test::Build(_) | Test::Language => {}
        }
    }
    guards.conditions = guards.conditions.into_iter().chain(enough_work).unique().collect();
    Ok(guards)
}

/// The conditions under which the plan gains. The sizes come first, since counting threads takes a call.
fn break_even(printer: &Printer, sizes: &BreakEven) -> Result<Vec<String>> {
    let reaches = |least: &Threshold| threads::reaches(printer, &least.factors, least.minimum);
    let [alone, shared] = [&sizes.alone, &sizes.shared].map(|thresholds| {
        let tests = |all: &Vec<Threshold>| all.iter().map(reaches).flatten_ok().try_collect();
        thresholds.as_ref().map(tests).transpose()
    });
    let (alone, shared): (Option<Vec<String>>, _) = (alone?, shared?);
    if alone == shared {
        return Ok(alone.unwrap_or_else(|| vec!["0".into()]));
    }
    let threads = printer.require("PL_ALLOWED_THREADS");
    let cases = [(shared, ">"), (alone, "==")].into_iter().filter_map(|(tests, comparison)| {
        Some([tests?, vec![format!("{threads} {comparison} 1")]].concat())
    });
    Ok(match cases.exactly_one() {
        Ok(only) => only,
        Err(both) => vec![format!("(({}))", both.map(|it| it.join(" && ")).join(") ||\n    ("))],
    })
}

/// The greatest or least of a term's numbers, where the parameters are in `known`.
fn extreme(printer: &Printer, term: &Term, greatest: bool, known: &Set) -> Result<Index> {
    let value = if greatest { term.range.dim_max(0) } else { term.range.dim_min(0) };
    printer
        .indexer
        .value(&value.coalesce().gist(&term.range.domain().intersect_params(known)).coalesce())
}

/// That a sum stays on one side of a limit. A product that is too large counts as beyond it.
fn bounded(printer: &Printer, terms: &[Term], above: bool, limit: i64) -> Result<String> {
    let anywhere = printer.scop.space.universe();
    let (scale, sign) = (printer.require("pl_scale"), if above { 1 } else { -1 });
    let mut products = Vec::new();
    for term in terms {
        let number = extreme(printer, term, above, &anywhere)?;
        let number = printer.operand(&number.scaled(sign));
        let constant = Some(term.stride.constant).filter(|&by| by != 1).map(|by| by.to_string());
        let factors =
            term.stride.parameters.iter().map(|&at| printer.indexer.parameters[at].to_string());
        products
            .push(factors.chain(constant).fold(number, |all, by| format!("{scale}({all}, {by})")));
    }
    let test = format!("{} <= {}", products.join(" + "), (sign * i128::from(limit)).min(1 << 56));
    let reached = terms.iter().fold(anywhere, |set, term| set.intersect(&term.range.params()));
    Ok(match printer.conditions(&reached)?.as_slice() {
        [] => test,
        reached => format!("(!({}) || {test})", reached.join(" && ")),
    })
}
