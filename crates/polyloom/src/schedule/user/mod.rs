//! The order that the user asks for, as affine maps or as a script of transformations.
//!
//! Both notations are read into `Nests`, which list the loops around each statement. `legality`
//! checks the last such state against the dependences, and an illegal one is refused with the
//! smallest pair of instances that shows it. A legal one is completed to a schedule, and is never
//! changed for a better one. See `docs/steering.md`.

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
use tokens::{Parsed, Tokens, is_line_end, quoted};

/// The user's texts, read but not yet known to be legal.
pub struct Request {
    /// The region's own model, with a statement for each map where there are maps.
    pieces: Scop,
    /// Orders of those pieces: that of the text, then that of the maps, then that after each command.
    steps: Vec<Step>,
}

struct Step {
    nests: Nests,
    /// Where the user asked for it: the command, or each piece's map.
    causes: Vec<Label>,
}

pub struct UserSchedule {
    pub schedule: Schedule,
    /// The loops that are to run on threads, by a statement's counter in them.
    pub parallel: Vec<(StatementId, Aff)>,
}

impl Request {
    /// `scop` is the region's own model. A script starts from the maps, if there are any.
    pub fn read(scop: &Scop, maps: Option<&str>, script: Option<&str>) -> Result<Request, Failure> {
        let mapped = maps.map(|text| maps::read(scop, text)).transpose()?;
        let (pieces, mapped) = mapped.unzip();
        let pieces = pieces.unwrap_or_else(|| scop.clone());
        let mut steps = vec![Step { nests: Nests::as_written(&pieces), causes: Vec::new() }];
        steps.extend(mapped);
        if let Some(text) = script {
            steps.extend(script::run(&pieces, text, steps[steps.len() - 1].nests.clone())?);
        }
        Ok(Request { pieces, steps })
    }

    /// `scop`, which is the region's model or an expansion of it, cut where a statement has several
    /// maps. `None` if none has.
    pub fn split(&self, scop: &Scop) -> Result<Option<Scop>, Failure> {
        if self.pieces.statements.iter().map(|piece| piece.origin).all_unique() {
            return Ok(None);
        }
        let mut statements = Vec::new();
        for statement in &scop.statements {
            let pieces = self.pieces_of(scop, statement)?;
            if matches!(statement.work, Work::WriteBack(_)) || pieces.is_empty() {
                statements.push(statement.clone());
                continue;
            }
            statements.extend(pieces.into_iter().map(|piece| {
                statement
                    .restricted(&statement.domain.intersect(&self.pieces.statement(piece).domain))
            }));
        }
        Ok(Some(Scop { statements, ..scop.clone() }))
    }

    /// The pieces that hold instances of a statement of `scop`.
    fn pieces_of(&self, scop: &Scop, statement: &Statement) -> Result<Vec<StatementId>, Failure> {
        let (instances, mut found) = (statement.domain.intersect_params(&scop.context), Vec::new());
        for (id, piece) in self.pieces.statement_ids().zip(&self.pieces.statements) {
            if piece.origin == statement.origin && !piece.domain.is_disjoint(&instances)? {
                found.push(id);
            }
        }
        Ok(found)
    }

    /// The schedule for a model that has been [split](Request::split), unless it breaks a dependence.
    pub fn schedule(&self, scop: &Scop, deps: &Dependences) -> Result<UserSchedule, Failure> {
        let owner = |statement: &Statement| {
            let first = self.pieces.statements.partition_point(|it| it.origin < statement.origin);
            Ok::<_, Failure>(self.pieces_of(scop, statement)?.pop().unwrap_or(StatementId(first)))
        };
        let owners: Vec<StatementId> = scop.statements.iter().map(owner).try_collect()?;
        self.require_legal(scop, deps, &owners)?;
        let (mut rows, mut parallel) = (Vec::new(), Vec::new());
        for (id, statement) in scop.statement_ids().zip(&scop.statements) {
            let constant = |place: usize| {
                statement.domain.space().constant(place.try_into().unwrap_or(i64::MAX))
            };
            if matches!(statement.work, Work::WriteBack(_)) {
                rows.push(vec![constant(1 + id.0)]);
                continue;
            }
            let path = self.nests().path(owners[id.0]);
            let places = path.places.iter().copied().map(constant);
            let counters = path.loops.iter().map(|one| one.counter.clone());
            rows.push([constant(0)].into_iter().chain(places.interleave(counters)).collect());
            let marked = path.loops.iter().filter(|one| one.parallel);
            parallel.extend(marked.map(|one| (id, one.counter.clone())));
        }
        Ok(UserSchedule { schedule: complete(scop, deps, &rows)?, parallel })
    }

    fn nests(&self) -> &Nests {
        &self.steps[self.steps.len() - 1].nests
    }

    /// Only the last step has to be legal. The one to blame follows the last that is.
    fn require_legal(
        &self,
        scop: &Scop,
        deps: &Dependences,
        owners: &[StatementId],
    ) -> Result<(), Failure> {
        let breaches = legality::breaches(scop, deps, self.nests(), owners)?;
        let Some(witness) = legality::smallest(scop, breaches)? else { return Ok(()) };
        let mut fault = witness.fault(scop)?;
        for (step, before) in self.steps.iter().rev().tuple_windows() {
            if legality::breaches(scop, deps, &before.nests, owners)?.is_empty() {
                let ends = witness.ends().map(|id| owners[id.0].0);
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
    let lines = condition.split(is_line_end).filter_map(|line| line.split('#').next());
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
        [a, b, ..] if scop.statement(a).origin == scop.statement(b).origin => {
            ("several parts are", "a script cannot name a statement that has several maps".into())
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
