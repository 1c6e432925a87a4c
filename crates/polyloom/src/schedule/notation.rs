//! Formulas, domains and schedules as text, with the user's names. A schedule is printed in the
//! notation that `--schedule` reads.

use super::tree::{Schedule, Step};
use crate::model::scop::{Scop, Statement, StatementId, Work};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result, Set};

/// A sum of multiples of names and a constant, such as `2*n - m + 1`.
pub fn sum_text<S: AsRef<str>>(terms: impl IntoIterator<Item = (i64, S)>, constant: i64) -> String {
    let named = terms.into_iter().map(|(factor, name)| match factor.unsigned_abs() {
        1 => (factor, name.as_ref().to_owned()),
        size => (factor, format!("{size}*{}", name.as_ref())),
    });
    let mut text = String::new();
    for (factor, term) in named.chain([(constant, constant.unsigned_abs().to_string())]) {
        text += match (factor.signum(), text.is_empty()) {
            (0, _) => continue,
            (1, true) => "",
            (1, false) => " + ",
            (_, true) => "-",
            (_, false) => " - ",
        };
        text += &term;
    }
    if text.is_empty() { "0".into() } else { text }
}

/// `inputs` are the names of the function's arguments.
pub fn formula(scop: &Scop, function: &Aff, inputs: &[String]) -> Result<String> {
    let parts = function.coefficients()?;
    let names = scop.parameters.iter().map(|parameter| parameter.name.clone());
    let mut terms = parts.inputs.into_iter().zip(inputs.iter().cloned()).collect_vec();
    terms.extend(parts.parameters.into_iter().zip(names));
    for (at, factor) in parts.divisions.into_iter().enumerate().filter(|(_, factor)| *factor != 0) {
        terms.push((factor, format!("floor({})", formula(scop, &function.division(at), inputs)?)));
    }
    terms.sort_by_key(|(factor, _)| *factor < 0);
    let sum = sum_text(terms, parts.constant);
    Ok(if parts.denominator == 1 {
        sum
    } else {
        format!("{}/{}", operand(&sum), parts.denominator)
    })
}

/// A formula as a factor or a dividend.
pub fn operand(text: &str) -> String {
    if text.contains(' ') { format!("({text})") } else { text.into() }
}

/// The statement's iterators, with primes on those whose name is taken.
pub fn iterators(scop: &Scop, statement: &Statement) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for source in &statement.loops {
        let mut name = source.iterator.clone();
        while names.contains(&name) || scop.parameters.iter().any(|other| other.name == name) {
            name.push('\'');
        }
        names.push(name);
    }
    names
}

pub fn domain(statement: &Statement) -> Result<String> {
    let mut space = statement.domain.space();
    for (at, source) in statement.loops.iter().enumerate() {
        space = space.named(Dim::Set, at, &source.iterator)?;
    }
    let text = statement.domain.coalesce().reset_space(&space).checked()?.to_string();
    let named = |opening: &str| format!("{opening} {}[", statement.name);
    Ok(text.replace("{ [", &named("{")).replace("; [", &named(";")))
}

/// A union of maps over the parameters of `scop`.
pub fn union<'a>(scop: &Scop, parts: impl IntoIterator<Item = &'a String>) -> String {
    let parameters = scop.parameters.iter().map(|parameter| &parameter.name).join(", ");
    let parameters = if parameters.is_empty() { parameters } else { format!("[{parameters}] -> ") };
    format!("{parameters}{{ {} }}", parts.into_iter().join("; "))
}

/// Per statement in the schedule's order, `S1[i] -> [0, i]`. All times have one length, and
/// a part of a statement of the region's `own` model has its name, and a condition.
pub fn times(own: &Scop, scop: &Scop, schedule: &Schedule) -> Result<Vec<(StatementId, String)>> {
    let paths = schedule.paths();
    let length = paths.iter().map(Vec::len).max().unwrap_or(0);
    let is_source = |statement: &Statement| matches!(statement.work, Work::Source(_));
    let parts = scop.statements.iter().filter(|it| is_source(it)).counts_by(|it| it.origin);
    let texts = schedule.leaves().into_iter().zip(paths).map(|((id, time), path)| {
        let statement = scop.statement(id);
        let is_part = is_source(statement) && parts[&statement.origin] > 1;
        let whole = if is_part { own.statement(statement.origin) } else { statement };
        let names = iterators(scop, statement);
        let mut counters = time.outputs()?.into_iter();
        let time = path.into_iter().filter_map(|step| match step {
            Step::Child(place) => Some(Ok(place.to_string())),
            Step::Loop => Some(formula(scop, &counters.next()?, &names)),
        });
        let time = time.process_results(|all| all.pad_using(length, |_| "0".into()).join(", "))?;
        let mut text = format!("{}[{}] -> [{time}]", whole.name, names.join(", "));
        if is_part {
            text +=
                &format!(" : {}", condition(scop, &statement.domain.gist(&whole.domain), &names)?);
        }
        Ok((id, text))
    });
    texts.collect()
}

/// As in `i - 1 = 0 or j - n >= 0 and n >= 0`.
fn condition(scop: &Scop, set: &Set, names: &[String]) -> Result<String> {
    let mut cases = Vec::new();
    for part in set.compute_divs().basic_sets()? {
        let tests = part.constraints()?.into_iter().map(|constraint| {
            let relation = if constraint.is_equality()? { "=" } else { ">=" };
            Ok(format!("{} {relation} 0", formula(scop, &constraint.expression(), names)?))
        });
        let tests: Vec<String> = tests.collect::<Result<_>>()?;
        cases.push(if tests.is_empty() { "0 = 0".into() } else { tests.join(" and ") });
    }
    Ok(if cases.is_empty() { "0 = 1".into() } else { cases.join(" or ") })
}
