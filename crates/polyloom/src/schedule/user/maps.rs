//! A schedule as affine maps in isl's notation: `[n] -> { S1[i, j] -> [j, i]; S2[i] -> [n - i] }`.

use super::expression::Scope;
use super::nests::{DEEPEST, Nests};
use super::tokens::{Parsed, Token, Tokens, quoted};
use super::{Step, signature, statement};
use crate::diag::{Span, Text};
use crate::model::scop::{Scop, Statement};
use itertools::Itertools;
use polyloom_isl::Aff;

pub fn read(scop: &Scop, text: &str) -> Parsed<Step> {
    let tokens = &mut Tokens::new(text, Text::Schedule)?;
    if tokens.peek().text == "[" {
        let parameters = Scope::new(scop, &[]);
        tokens.tuple(|tokens| parameters.variable(tokens))?;
        tokens.expect("->")?;
    }
    tokens.expect("{")?;
    let mut maps: Vec<Option<(Vec<Aff>, Span)>> = vec![None; scop.statements.len()];
    while tokens.peek().text != "}" {
        let first = tokens.peek().span;
        let id = statement(scop, tokens)?;
        if maps[id.0].is_some() {
            return Err(tokens.fault(first, "this statement has a map already", None));
        }
        maps[id.0] = Some((time(scop, scop.statement(id), tokens)?, tokens.since(first)));
        if !tokens.eat(";") && tokens.peek().text != "}" {
            return Err(tokens.expected("`;` or `}`"));
        }
    }
    let end = tokens.take().span;
    tokens.expect_end()?;
    if let Some(at) = maps.iter().position(Option::is_none) {
        let missing = &scop.statements[at];
        let help = Some(format!("add `{} -> [...]`", signature(missing)));
        return Err(tokens.fault(end, format!("{} has no map", missing.name), help));
    }
    let (mut times, spans): (Vec<_>, Vec<_>) = maps.into_iter().flatten().unzip();
    let length = times.iter().map(Vec::len).fold(0, usize::max);
    for (time, statement) in times.iter_mut().zip(&scop.statements) {
        time.resize(length, statement.domain.space().constant(0));
    }
    let causes = spans.into_iter().map(|span| tokens.label(span)).collect();
    Ok(Step { nests: Nests::of_times(scop, &times)?, causes })
}

/// What follows the statement's name: `[i, j] -> [j, i]`, and perhaps a condition.
fn time(scop: &Scop, statement: &Statement, tokens: &mut Tokens) -> Parsed<Vec<Aff>> {
    let first = tokens.peek().span;
    let iterators: Vec<Token> = tokens.tuple(|tokens| tokens.name("an iterator"))?;
    if iterators.len() != statement.depth() {
        let (name, depth, given) = (&statement.name, statement.depth(), iterators.len());
        let message = format!("{name} is at depth {depth}, not {given}");
        let help = Some(format!("write `{}`", signature(statement)));
        return Err(tokens.fault(tokens.since(first), message, help));
    }
    if let Some(again) = iterators.iter().duplicates_by(|iterator| iterator.text).next() {
        return Err(tokens.fault(
            again.span,
            format!("{} is named twice", quoted(again.text)),
            None,
        ));
    }
    let scope = Scope::new(scop, &iterators.iter().map(|iterator| iterator.text).collect_vec());
    tokens.expect("->")?;
    let first = tokens.peek().span;
    let time = tokens.tuple(|tokens| scope.integer(tokens))?;
    if time.len() > DEEPEST {
        let message = format!("a time has at most {DEEPEST} coordinates");
        return Err(tokens.fault(tokens.since(first), message, None));
    }
    if tokens.eat(":") {
        let first = tokens.peek().span;
        let covered = scope.condition(tokens)?;
        if !statement.domain.intersect_params(&scop.context).is_subset(&covered)? {
            let message =
                format!("this leaves some instances of {} without a time", statement.name);
            let help = Some("give each statement one map, for all its instances".into());
            return Err(tokens.fault(tokens.since(first), message, help));
        }
    }
    Ok(time)
}
