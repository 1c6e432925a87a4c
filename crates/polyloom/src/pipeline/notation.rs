//! Formulas, domains and schedules as text, with the user's names.

use crate::cost::values::Values;
use crate::model::scop::{Scop, Statement, StatementId};
use crate::schedule::tree::Schedule;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, PwAff, Result};

/// A product of functions of the parameters, each in the form that it takes at `values`.
pub fn product(scop: &Scop, factors: &[PwAff], values: &Values) -> Result<String> {
    let mut texts = Vec::new();
    for factor in factors {
        let point = values.point(&factor.domain_space());
        let mut text = "0".to_string();
        for (set, piece) in factor.pieces()? {
            if !set.is_disjoint(&point)? {
                text = formula(scop, &piece, &[])?;
            }
        }
        texts.push(text);
    }
    texts.retain(|text| text != "1");
    Ok(match &texts[..] {
        [] => "1".into(),
        [only] => only.clone(),
        _ => texts.iter().map(|text| operand(text)).join(" * "),
    })
}

fn operand(text: &str) -> String {
    if text.contains(' ') { format!("({text})") } else { text.into() }
}

/// `inputs` are the names of the function's arguments.
fn formula(scop: &Scop, function: &Aff, inputs: &[String]) -> Result<String> {
    let parts = function.coefficients()?;
    let names = scop.parameters.iter().map(|parameter| parameter.name.clone());
    let mut terms = inputs.iter().cloned().zip(parts.inputs).collect_vec();
    terms.extend(names.zip(parts.parameters));
    for (at, factor) in parts.divisions.into_iter().enumerate().filter(|(_, factor)| *factor != 0) {
        terms.push((format!("floor({})", formula(scop, &function.division(at), inputs)?), factor));
    }
    terms.sort_by_key(|(_, factor)| *factor < 0);
    terms.push((String::new(), parts.constant));
    let mut text = String::new();
    for (name, factor) in terms.into_iter().filter(|(_, factor)| *factor != 0) {
        text += match (text.is_empty(), factor < 0) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        text += &match factor.unsigned_abs() {
            magnitude if name.is_empty() => magnitude.to_string(),
            1 => name,
            magnitude => format!("{magnitude}*{name}"),
        };
    }
    Ok(match parts.denominator {
        _ if text.is_empty() => "0".into(),
        1 => text,
        denominator => format!("{}/{denominator}", operand(&text)),
    })
}

/// The statement's iterators, with primes on those whose name is taken.
fn iterators(scop: &Scop, statement: &Statement) -> Vec<String> {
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

/// Per statement in the schedule's order, `S1[i] -> [0, i]`. All times have one length.
pub fn times(scop: &Scop, schedule: &Schedule) -> Result<Vec<(StatementId, String)>> {
    let mut found = Vec::new();
    collect_times(scop, schedule, &[], &mut found)?;
    let length = found.iter().map(|(_, time)| time.len()).max().unwrap_or(0);
    let texts = found.into_iter().map(|(id, time)| {
        let statement = scop.statement(id);
        let time = time.into_iter().pad_using(length, |_| "0".into()).join(", ");
        (id, format!("{}[{}] -> [{time}]", statement.name, iterators(scop, statement).join(", ")))
    });
    Ok(texts.collect())
}

/// `above` has a place for each sequence around the schedule, and `None` for each loop.
fn collect_times(
    scop: &Scop,
    schedule: &Schedule,
    above: &[Option<usize>],
    found: &mut Vec<(StatementId, Vec<String>)>,
) -> Result<()> {
    match schedule {
        Schedule::Band { width, body } => {
            collect_times(scop, body, &[above, &vec![None; *width]].concat(), found)?;
        }
        Schedule::Sequence(children) => {
            for (place, child) in children.iter().enumerate() {
                let own = Vec::from_iter((children.len() > 1).then_some(Some(place)));
                collect_times(scop, child, &[above, &own].concat(), found)?;
            }
        }
        Schedule::Leaf { statement, time } => {
            let names = iterators(scop, scop.statement(*statement));
            let mut counters = time.outputs()?.into_iter();
            let coordinates = above.iter().filter_map(|place| match place {
                Some(place) => Some(Ok(place.to_string())),
                None => Some(formula(scop, &counters.next()?, &names)),
            });
            found.push((*statement, coordinates.try_collect()?));
        }
    }
    Ok(())
}
