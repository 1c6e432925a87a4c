//! Statement lists, with each forward `goto` that amounts to an `else`, `break` or `continue`.

use super::Converter;
use crate::diag::Refusal;
use crate::front::syntax::{Statement, StatementKind};
use crate::ir::tree::{Stmt, StmtKind};

/// The labels that control reaches from some place with nothing to do on the way.
pub type Labels<'s> = Vec<&'s str>;

/// Where the ways out of a statement lead.
#[derive(Clone, Default)]
pub struct Exits<'s> {
    /// Its normal end.
    pub next: Labels<'s>,
    pub on_break: Labels<'s>,
    pub on_continue: Labels<'s>,
}

impl<'s> Exits<'s> {
    /// Those of a loop's body, given those of the loop.
    pub fn of_body(&self, body: &'s Statement) -> Exits<'s> {
        let list = parts(body);
        let end = list.iter().rposition(|part| !is_empty(part)).map_or(0, |last| last + 1);
        let on_continue = labels_from(&list[end..], &[]);
        Exits { next: Vec::new(), on_break: self.next.clone(), on_continue }
    }

    /// Those of what stands before `rest`, given those of `rest`.
    fn before(&self, rest: &[&'s Statement]) -> Exits<'s> {
        Exits { next: labels_from(rest, &self.next), ..self.clone() }
    }

    /// What does the same as a `goto` that has these exits.
    pub fn jump_to(&self, label: &str) -> Option<StmtKind> {
        let ways = [
            (&self.next, StmtKind::Block(Vec::new())),
            (&self.on_continue, StmtKind::Continue),
            (&self.on_break, StmtKind::Break),
        ];
        ways.into_iter().find(|(labels, _)| labels.contains(&label)).map(|(_, kind)| kind)
    }
}

fn parts(statement: &Statement) -> Vec<&Statement> {
    match &statement.kind {
        StatementKind::Block(body) => body.iter().collect(),
        _ => vec![statement],
    }
}

fn labels_on(statement: &Statement) -> Labels<'_> {
    match &statement.kind {
        StatementKind::Labeled(name, inner) => [vec![&**name], labels_on(inner)].concat(),
        _ => Vec::new(),
    }
}

fn is_empty(statement: &Statement) -> bool {
    match &statement.kind {
        StatementKind::Labeled(_, inner) => is_empty(inner),
        kind => matches!(kind, StatementKind::Block(body) if body.is_empty()),
    }
}

/// The labels at the start of a list, and those `after` it if it does nothing.
fn labels_from<'s>(list: &[&'s Statement], after: &[&'s str]) -> Labels<'s> {
    let mut labels = Vec::new();
    for statement in list {
        labels.extend(labels_on(statement));
        if !is_empty(statement) {
            return labels;
        }
    }
    [&labels, after].concat()
}

/// The label of the `goto` with which a statement ends.
fn final_jump(statement: &Statement) -> Option<&str> {
    match &statement.kind {
        StatementKind::Goto(label) => Some(label),
        StatementKind::Block(body) => final_jump(body.last()?),
        _ => None,
    }
}

/// How many statements of the list a jump from before it passes over. They declare nothing.
fn passed_over(list: &[&Statement], label: &str, exits: &Exits) -> Option<usize> {
    let target = list.iter().position(|statement| labels_on(statement).contains(&label));
    let count = target.or(exits.next.contains(&label).then_some(list.len()))?;
    let declares = |it: &&Statement| matches!(it.kind, StatementKind::Declaration(..));
    (!list[..count].iter().any(declares)).then_some(count)
}

impl Converter<'_> {
    pub(super) fn list(
        &mut self,
        mut list: &[&Statement],
        exits: &Exits,
    ) -> Result<Vec<Stmt>, Refusal> {
        let mut body = Vec::new();
        while let Some((statement, rest)) = list.split_first() {
            list = rest;
            let span = self.stream.span(statement.extent);
            if self.exchange(statement)? {
                continue;
            } else if let StatementKind::Declaration(declared, false) = &statement.kind {
                for &id in declared {
                    if let Some(value) = self.program.entity(id).initializer.as_deref() {
                        body.extend(self.hoisted(value)?);
                    }
                    body.push(Stmt { kind: self.declare(id)?, span, label: None });
                }
            } else if let Some((choice, count)) = self.skipping_if(statement, rest, exits)? {
                body.push(choice);
                list = &rest[count..];
            } else {
                body.push(self.stmt(statement, &exits.before(rest))?);
            }
        }
        Ok(body)
    }

    /// `if (c) { A; goto x; } B; x:` as `if (c) A; else B;`, and `if (c) goto x; B; goto y; x: C; y:`
    /// as `if (c) C; else B;`. Also gives how many statements of the `rest` that takes in.
    fn skipping_if(
        &mut self,
        statement: &Statement,
        rest: &[&Statement],
        exits: &Exits,
    ) -> Result<Option<(Stmt, usize)>, Refusal> {
        let mut choice = statement;
        while let StatementKind::Labeled(label, inner) = &choice.kind
            && self.has_only_inner_jumps(label)
        {
            choice = inner;
        }
        let StatementKind::If(test, yes, None) = &choice.kind else { return Ok(None) };
        let count = final_jump(yes).and_then(|label| passed_over(rest, label, exits));
        let Some((skipped, rest)) = count.map(|count| rest.split_at(count)) else {
            return Ok(None);
        };
        let other = skipped.last().and_then(|last| passed_over(rest, final_jump(last)?, exits));
        let (joined, rest) = rest.split_at(other.unwrap_or(0));
        let taken = [statement].into_iter().chain(skipped.iter().chain(joined).copied());
        let extent = taken.fold(statement.extent, |all, next| all.to(next.extent));
        let (span, exits) = (self.stream.span(extent), exits.before(rest));
        let sides = [[&[&**yes], joined].concat(), skipped.to_vec()];
        let [yes, no] = sides.map(|side| {
            let kind = StmtKind::Block(self.deeper(statement, |this| this.list(&side, &exits))?);
            Ok(Box::new(Stmt { kind, span, label: None }))
        });
        let kind = StmtKind::If(self.expr(test)?, yes?, Some(no?));
        Ok(Some((Stmt { kind, span, label: None }, skipped.len() + joined.len())))
    }
}
