//! The order that the user asks for, as affine maps or as a script of transformations.
//!
//! See `docs/steering.md`.

mod expression;
mod legality;
mod maps;
mod nests;
mod script;
#[cfg(test)]
mod tests;
mod tokens;

use super::Failure;
use super::complete::complete;
use super::tree::Schedule;
use crate::deps::Dependences;
use crate::diag::{Label, Text};
use crate::model::assumptions::{Assumption, Test};
use crate::model::scop::{Scop, Statement, StatementId, Work};
use expression::Scope;
use itertools::Itertools;
use nests::Nests;
use polyloom_isl::Aff;
use tokens::{Parsed, Tokens, quoted};

/// The user's texts, read but not yet known to be legal.
pub struct Request {
    /// The order of the text, then that of the maps, then that after each command.
    steps: Vec<Step>,
}

struct Step {
    nests: Nests,
    /// Where the user asked for it: the command, or each statement's map.
    causes: Vec<Label>,
}

pub struct Steered {
    pub schedule: Schedule,
    /// The loops that are to run on threads, by a statement's counter in them.
    pub parallel: Vec<(StatementId, Aff)>,
}

impl Request {
    /// `scop` is the region's own model. A script starts from the maps, if there are any.
    pub fn read(scop: &Scop, maps: Option<&str>, script: Option<&str>) -> Result<Request, Failure> {
        let mut steps = vec![Step { nests: Nests::as_written(scop), causes: Vec::new() }];
        steps.extend(maps.map(|text| maps::read(scop, text)).transpose()?);
        if let Some(text) = script {
            steps.extend(script::run(scop, text, steps[steps.len() - 1].nests.clone())?);
        }
        Ok(Request { steps })
    }

    /// The schedule for the region's model or an expansion of it, unless it breaks a dependence.
    pub fn schedule(&self, scop: &Scop, deps: &Dependences) -> Result<Steered, Failure> {
        self.require_legal(scop, deps)?;
        let (mut rows, mut parallel) = (Vec::new(), Vec::new());
        for (id, statement) in scop.statement_ids().zip(&scop.statements) {
            let constant = |place: usize| {
                statement.domain.space().constant(place.try_into().unwrap_or(i64::MAX))
            };
            if matches!(statement.work, Work::WriteBack(_)) {
                rows.push(vec![constant(1 + id.0)]);
                continue;
            }
            let path = self.nests().path(statement.origin);
            let places = path.places.iter().copied().map(constant);
            let counters = path.loops.iter().map(|one| one.counter.clone());
            rows.push([constant(0)].into_iter().chain(places.interleave(counters)).collect());
            let marked = path.loops.iter().filter(|one| one.parallel);
            parallel.extend(marked.map(|one| (id, one.counter.clone())));
        }
        Ok(Steered { schedule: complete(scop, deps, &rows)?, parallel })
    }

    fn nests(&self) -> &Nests {
        &self.steps[self.steps.len() - 1].nests
    }

    /// Only the last step has to be legal. The one to blame follows the last that is.
    fn require_legal(&self, scop: &Scop, deps: &Dependences) -> Result<(), Failure> {
        let breaches = legality::breaches(scop, deps, self.nests())?;
        let Some(witness) = legality::smallest(scop, breaches)? else { return Ok(()) };
        let mut fault = witness.fault(scop)?;
        for (step, before) in self.steps.iter().rev().tuple_windows() {
            if legality::breaches(scop, deps, &before.nests)?.is_empty() {
                let ends = witness.statements(scop).map(|statement| statement.origin.0);
                let is_involved = |(at, cause): &(usize, &Label)| {
                    cause.text == Text::Transform || ends.contains(at)
                };
                let causes = step.causes.iter().enumerate().filter(is_involved);
                fault.labels.extend(causes.map(|(_, cause)| cause.clone()));
                break;
            }
        }
        Err(fault.into())
    }
}

/// The model for the parameters that meet `condition`, which the output tests.
pub fn assuming(scop: &Scop, condition: &str) -> Result<Scop, Failure> {
    let tokens = &mut Tokens::new(condition, Text::Assume)?;
    let first = tokens.peek().span;
    let sizes = Scope::new(scop, &[]).condition(tokens)?.params().coalesce();
    tokens.expect_end()?;
    let span = tokens.since(first);
    let mut narrowed = Scop { context: scop.context.intersect(&sizes).coalesce(), ..scop.clone() };
    if narrowed.context.is_empty()? {
        return Err(tokens.fault(span, "no sizes meet this condition", None));
    }
    let lines = condition.lines().filter_map(|line| line.split('#').next());
    let text = lines.flat_map(str::split_whitespace).join(" ");
    narrowed.assumptions.push(Assumption { test: Test::Parameters(sizes), text });
    Ok(narrowed)
}

/// The statements with this label, or else the one with this number after `S`.
fn named(scop: &Scop, name: &str) -> Vec<StatementId> {
    let labelled = scop.statement_ids().filter(|&id| scop.statement(id).name == name).collect_vec();
    let is_number = |name: &str| name.strip_prefix('S').is_some_and(|n| n.parse::<usize>().is_ok());
    let number = |id: StatementId| format!("S{}", id.0 + 1);
    // Merged statements leave gaps in the numbers, and then an index tells no statement's number.
    let has_gaps = scop.statement_ids().any(|id| {
        let own = &scop.statement(id).name;
        is_number(own) && *own != number(id)
    });
    if has_gaps || !labelled.is_empty() {
        return labelled;
    }
    scop.statement_ids().filter(|&id| number(id) == name).collect()
}

/// Takes the name of a statement.
fn statement(scop: &Scop, tokens: &mut Tokens) -> Parsed<StatementId> {
    const MOST_LISTED: usize = 20;
    let name = tokens.name("a statement")?;
    let (message, help) = match named(scop, name.text)[..] {
        [id] => return Ok(id),
        [] => {
            let more = (scop.statements.len() > MOST_LISTED).then(|| "...".into());
            let mut known = scop.statements.iter().take(MOST_LISTED).map(signature).chain(more);
            ("no statement is", format!("the region has {}", known.join(", ")))
        }
        _ => ("several statements are", "give them labels of their own".into()),
    };
    Err(tokens.fault(name.span, format!("{message} called {}", quoted(name.text)), Some(help)))
}

/// Such as `S1[i, j]`.
fn signature(statement: &Statement) -> String {
    let mut iterators = statement.loops.iter().map(|source| &source.iterator);
    format!("{}[{}]", statement.name, iterators.join(", "))
}
