//! Whether the user's order keeps every dependence, and the smallest case in which it does not.

use super::nests::Nests;
use crate::deps::{Dependence, Dependences, Kind};
use crate::diag::{Fault, Label, Text};
use crate::model::scop::{Scop, Statement, StatementId, Work};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result, Set};
use std::cmp::Ordering;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum How {
    Reversed,
    /// In different iterations of a parallel loop.
    Raced,
    /// At equal times.
    Tied,
}

/// Pairs of a dependence that an order does not keep. Never empty.
pub struct Breach<'a> {
    dependence: &'a Dependence,
    how: How,
    pairs: Map,
}

/// Each statement of `scop` has the place in `nests` of its entry in `owners`. Copies home come last.
pub fn breaches<'a>(
    scop: &Scop,
    deps: &'a Dependences,
    nests: &Nests,
    owners: &[StatementId],
) -> Result<Vec<Breach<'a>>> {
    let mut found = Vec::new();
    for dependence in &deps.ordering {
        if matches!(scop.statement(dependence.target.statement).work, Work::WriteBack(_)) {
            continue;
        }
        let [source, target] = ends(dependence).map(|id| owners[id.0]);
        let (first, second) = (nests.path(source), nests.path(target));
        let shared = nests.shared_loops(source, target);
        let (mut tied, mut broken) = (dependence.relation.clone(), Vec::new());
        for (a, b) in first.loops.iter().zip(&second.loops).take(shared) {
            let (from, to) = (a.counter.to_map(), b.counter.to_map().reverse());
            let apart = |order: &Map| tied.intersect(&from.apply_range(order).apply_range(&to));
            let later = scop.space.tuple(1).lex_lt();
            broken.push((How::Reversed, apart(&later.reverse())));
            broken.extend(a.parallel.then(|| (How::Raced, apart(&later))));
            tied = tied.intersect(&from.apply_range(&to));
        }
        match first.places.cmp(&second.places) {
            Ordering::Less => {}
            Ordering::Equal => broken.push((How::Tied, tied)),
            Ordering::Greater => broken.push((How::Reversed, tied)),
        }
        for (how, pairs) in broken {
            if !pairs.is_empty()? {
                found.push(Breach { dependence, how, pairs });
            }
        }
    }
    Ok(found)
}

fn ends(dependence: &Dependence) -> [StatementId; 2] {
    [dependence.source.statement, dependence.target.statement]
}

/// One pair of a breach.
pub struct Witness<'a> {
    breach: Breach<'a>,
    /// The parameters, the source's iterators and the target's.
    point: Vec<i64>,
}

/// A reversal if there is one, since that is wrong however ties fall; and of those the pair with
/// the smallest sizes, then the smallest iterators.
pub fn smallest<'a>(scop: &Scop, breaches: Vec<Breach<'a>>) -> Result<Option<Witness<'a>>> {
    let witnesses = breaches.into_iter().map(|breach| {
        let points =
            breach.pairs.pairs().move_dims(Dim::Set, 0, Dim::Param, 0, scop.parameters.len());
        Ok(Witness { point: nearest_zero(points)?, breach })
    });
    let key = |Witness { breach, point }: &Witness| {
        let sizes = point.iter().map(|x| (*x < 0, x.unsigned_abs()));
        (breach.how, sizes.collect_vec(), breach.dependence.kind)
    };
    witnesses.process_results(|all| all.min_by_key(key))
}

/// The point whose coordinates, one after another, are closest to 0 and if possible not below it.
fn nearest_zero(mut points: Set) -> Result<Vec<i64>> {
    let mut point = Vec::new();
    for at in 0..points.dim(Dim::Set)? {
        let coordinate = points.space().coordinate(at);
        let natural = points.lower_bound(Dim::Set, at, 0);
        let value = if natural.is_empty()? {
            points.max_value(&coordinate).to_i64()?
        } else {
            natural.min_value(&coordinate).to_i64()?
        };
        points = points.fix(Dim::Set, at, value);
        point.push(value);
    }
    Ok(point)
}

impl Witness<'_> {
    pub fn ends(&self) -> [StatementId; 2] {
        ends(self.breach.dependence)
    }

    fn statements<'s>(&self, scop: &'s Scop) -> [&'s Statement; 2] {
        self.ends().map(|id| scop.statement(id))
    }

    /// The refusal, with a label on each of the two statements.
    pub fn fault(&self, scop: &Scop) -> Result<Fault> {
        let Breach { dependence, how, .. } = &self.breach;
        let [source, target] = self.statements(scop);
        let (before, after) = self.point[scop.parameters.len()..].split_at(source.depth());
        let (first, second) = (instance(source, before), instance(target, after));
        let array = &scop.array(dependence.array).name;
        let (kind, earlier, later) = match dependence.kind {
            Kind::Flow => ("a flow", "writes", "reads that value"),
            Kind::Anti => ("an anti", "reads", "overwrites that value"),
            Kind::Output | Kind::Commuting | Kind::Input => {
                ("an output", "writes", "overwrites that value")
            }
        };
        let (effect, outcome, help) = match how {
            How::Reversed => ("breaks", "would run before", None),
            How::Raced => (
                "races on",
                "could run on another thread than",
                Some("a parallel loop may carry no dependence"),
            ),
            How::Tied => (
                "leaves unordered",
                "has the same time as",
                Some("add a coordinate that puts the two in order"),
            ),
        };
        let label = |span, words| Label { text: Text::Source, span, words };
        let (from, to) = (&source.name, &target.name);
        let message = format!(
            "the schedule {effect} {kind} dependence from {from} to {to} through `{array}`"
        );
        Ok(Fault {
            labels: vec![
                label(source.span, format!("{first} {earlier} `{array}`")),
                label(target.span, format!("then {second} {later}")),
            ],
            note: Some(format!("{}{second} {outcome} {first}", self.sizes(scop)?)),
            help: help.map(String::from),
            ..Fault::new(message)
        })
    }

    /// "with n = 3, ", for the parameters that matter.
    fn sizes(&self, scop: &Scop) -> Result<String> {
        let [source, target] = self.statements(scop);
        let pairs = self.breach.pairs.pairs().gist_params(&scop.context);
        let mut sizes = Vec::new();
        for (at, (parameter, value)) in scop.parameters.iter().zip(&self.point).enumerate() {
            let uses = [&pairs, &source.domain, &target.domain]
                .map(|set| set.involves_dims(Dim::Param, at, 1));
            if uses.into_iter().process_results(|mut uses| uses.any(|used| used))? {
                sizes.push(format!("{} = {value}", parameter.name));
            }
        }
        Ok(if sizes.is_empty() { String::new() } else { format!("with {}, ", sizes.join(" and ")) })
    }
}

/// Such as `S1[i = 2, j = 0]`.
fn instance(statement: &Statement, values: &[i64]) -> String {
    let iterators = statement.loops.iter().zip(values);
    let mut iterators = iterators.map(|(source, value)| format!("{} = {value}", source.iterator));
    format!("{}[{}]", statement.name, iterators.join(", "))
}
