//! A schedule as affine maps in isl's notation: `[n] -> { S1[i, j] -> [j, i]; S2[i] -> [n - i] }`.

use super::expression::Scope;
use super::nests::{DEEPEST, Nests};
use super::tokens::{Parsed, Token, Tokens, quoted};
use super::{Step, signature, statement};
use crate::diag::{Span, Text};
use crate::model::scop::{Scop, Statement};
use itertools::Itertools;
use polyloom_isl::{Aff, Set};

/// Each map becomes a statement to plan.
const MOST_PER_STATEMENT: usize = 16;

/// One map: the time of some instances of a statement.
#[derive(Clone)]
struct Piece {
    domain: Set,
    time: Vec<Aff>,
    span: Span,
}

/// The model with one statement for each map, and their order.
pub fn read(scop: &Scop, text: &str) -> Parsed<(Scop, Step)> {
    let tokens = &mut Tokens::new(text, Text::Schedule)?;
    if tokens.peek().text == "[" {
        let parameters = Scope::new(scop, &[]);
        tokens.tuple(|tokens| parameters.variable(tokens))?;
        tokens.expect("->")?;
    }
    tokens.expect("{")?;
    let mut maps: Vec<Vec<Piece>> = vec![Vec::new(); scop.statements.len()];
    while tokens.peek().text != "}" {
        let first = tokens.peek().span;
        let id = statement(scop, tokens)?;
        let (time, domain) = time(scop, scop.statement(id), tokens)?;
        let span = tokens.since(first);
        for earlier in &maps[id.0] {
            if !earlier.domain.intersect_params(&scop.context).is_disjoint(&domain)? {
                let help = Some("give the two maps conditions that exclude each other".into());
                return Err(tokens.fault(span, "some of these instances have a map already", help));
            }
        }
        if maps[id.0].len() == MOST_PER_STATEMENT {
            let message = format!("a statement has at most {MOST_PER_STATEMENT} maps");
            return Err(tokens.fault(span, message, None));
        }
        maps[id.0].push(Piece { domain, time, span });
        if !tokens.eat(";") && tokens.peek().text != "}" {
            return Err(tokens.expected("`;` or `}`"));
        }
    }
    let end = tokens.take().span;
    tokens.expect_end()?;
    let (mut statements, mut times, mut spans) = (Vec::new(), Vec::new(), Vec::new());
    for (statement, pieces) in scop.statements.iter().zip(maps) {
        let name = &statement.name;
        let Some(last) = pieces.last() else {
            let help = Some(format!("add `{} -> [...]`", signature(statement)));
            return Err(tokens.fault(end, format!("{name} has no map"), help));
        };
        let all = statement.domain.intersect_params(&scop.context);
        if !pieces.iter().fold(all, |rest, piece| rest.subtract(&piece.domain)).is_empty()? {
            let message = format!("this leaves some instances of {name} without a time");
            return Err(tokens.fault(last.span, message, Some("add a map for the others".into())));
        }
        for Piece { domain, time, span } in pieces {
            statements.push(statement.restricted(&domain));
            times.push(time);
            spans.push(span);
        }
    }
    let scop = Scop { statements, ..scop.clone() };
    let length = times.iter().map(Vec::len).fold(0, usize::max);
    for (time, statement) in times.iter_mut().zip(&scop.statements) {
        time.resize(length, statement.domain.space().constant(0));
    }
    let causes = spans.into_iter().map(|span| tokens.label(span)).collect();
    let nests = Nests::of_times(&scop, &times)?;
    Ok((scop, Step { nests, causes }))
}

/// What follows the statement's name: `[i, j] -> [j, i]`, and perhaps a condition. Gives the time,
/// and the instances that it is for.
fn time(scop: &Scop, statement: &Statement, tokens: &mut Tokens) -> Parsed<(Vec<Aff>, Set)> {
    let first = tokens.peek().span;
    let iterators: Vec<Token> = tokens.tuple(|tokens| tokens.name("an iterator"))?;
    if iterators.len() != statement.depth() {
        let (name, depth, given) = (&statement.name, statement.depth(), iterators.len());
        let message = format!("{name} is at depth {depth}, not {given}");
        let help = Some(format!("write `{}`", signature(statement)));
        return Err(tokens.fault(tokens.since(first), message, help));
    }
    if let Some(again) = iterators.iter().duplicates_by(|iterator| iterator.text).next() {
        let message = format!("{} is named twice", quoted(again.text));
        return Err(tokens.fault(again.span, message, None));
    }
    let scope = Scope::new(scop, &iterators.iter().map(|iterator| iterator.text).collect_vec());
    tokens.expect("->")?;
    let first = tokens.peek().span;
    let time = tokens.tuple(|tokens| scope.integer(tokens))?;
    if time.len() > DEEPEST {
        let message = format!("a time has at most {DEEPEST} coordinates");
        return Err(tokens.fault(tokens.since(first), message, None));
    }
    let domain = match tokens.eat(":") {
        true => statement.domain.intersect(&scope.condition(tokens)?).coalesce(),
        false => statement.domain.clone(),
    };
    Ok((time, domain))
}
