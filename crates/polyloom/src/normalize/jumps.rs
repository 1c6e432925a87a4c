//! Each forward `goto` that amounts to an `else`, `break` or `continue` becomes that, and
//! `do … while (0)` becomes its body.
//!
//! ```c
//! if (c) { A; goto x; } B; x:             →    if (c) A; else B;
//! if (c) goto x; B; goto y; x: C; y:      →    if (c) C; else B;
//! ```
//!
//! The walk carries the labels that each way out of a statement reaches with nothing to do on the
//! way. A label goes if all jumps to it are inside the code, where each is converted or refused.

use super::BodyKind;
use crate::front::site::Site;
use crate::ir::tree::{Stmt, StmtKind};
use itertools::Itertools;
use std::mem::{replace, take};
use std::rc::Rc;

type Labels = Vec<Rc<str>>;

/// Where the ways out of a statement lead.
#[derive(Clone, Default)]
struct Exits {
    /// Its normal end.
    next: Labels,
    on_break: Labels,
    on_continue: Labels,
}

pub fn run(site: Site, body: &mut Vec<Stmt>, kind: BodyKind) {
    Structuring { site, kind }.list(body, &Exits::default());
}

struct Structuring<'a> {
    site: Site<'a>,
    kind: BodyKind,
}

impl Structuring<'_> {
    fn list(&self, list: &mut Vec<Stmt>, exits: &Exits) {
        let mut rest = take(list).into_iter();
        while let Some(mut stmt) = rest.next() {
            self.absorb(&mut stmt, &mut rest, exits);
            self.statement(
                &mut stmt,
                &Exits { next: labels_from(rest.as_slice(), &exits.next), ..exits.clone() },
            );
            list.push(stmt);
        }
    }

    fn statement(&self, stmt: &mut Stmt, exits: &Exits) {
        let is_loop = stmt.is_loop();
        let is_jump = &mut |it: &Stmt| matches!(it.kind, StmtKind::Break | StmtKind::Continue);
        let is_wrapper =
            !is_loop && matches!(stmt.kind, StmtKind::DoWhile(..)) && !stmt.any(is_jump);
        match &mut stmt.kind {
            StmtKind::Block(list) => self.list(list, exits),
            StmtKind::If(..) => {
                stmt.children_mut().into_iter().for_each(|side| self.statement(side, exits))
            }
            StmtKind::DoWhile(body, _) if is_wrapper => {
                self.statement(body, exits);
                stmt.kind = replace(&mut body.kind, nothing());
            }
            StmtKind::For { body, .. } | StmtKind::DoWhile(body, _) => {
                let list = match &body.kind {
                    StmtKind::Block(list) => list,
                    _ => std::slice::from_ref(&**body),
                };
                let end = list.iter().rposition(|part| !is_empty(part)).map_or(0, |last| last + 1);
                let on_continue = labels_from(&list[end..], &[]);
                self.statement(
                    body,
                    &Exits { next: Vec::new(), on_break: exits.next.clone(), on_continue },
                );
            }
            StmtKind::Labeled(name, inner) if self.has_only_inner_jumps(name) => {
                self.statement(inner, exits);
                stmt.label = (!self.site.flow.jumps.contains_key(name)).then(|| name.clone());
                stmt.kind = replace(&mut inner.kind, nothing());
            }
            StmtKind::Goto(label) if exits.next.contains(label) => stmt.kind = nothing(),
            StmtKind::Goto(label) if exits.on_continue.contains(label) => {
                stmt.kind = StmtKind::Continue
            }
            StmtKind::Goto(label) if exits.on_break.contains(label) => stmt.kind = StmtKind::Break,
            _ => {}
        }
    }

    /// If `stmt` is an `if` that ends by jumping over some of the `rest`, makes those its `else`.
    fn absorb(
        &self,
        stmt: &mut Stmt,
        rest: &mut std::vec::IntoIter<Stmt>,
        exits: &Exits,
    ) -> Option<()> {
        let mut choice = &*stmt;
        while let StmtKind::Labeled(label, inner) = &choice.kind
            && self.has_only_inner_jumps(label)
        {
            choice = inner;
        }
        let StmtKind::If(test, yes, None) = &choice.kind else { return None };
        let count = passed_over(rest.as_slice(), final_jump(yes)?, exits)?;
        let skipped = rest.take(count).collect_vec();
        let count =
            skipped.last().and_then(|last| passed_over(rest.as_slice(), final_jump(last)?, exits));
        let joined = rest.take(count.unwrap_or(0)).collect_vec();
        let span = skipped.iter().chain(&joined).fold(stmt.span, |all, next| all.to(next.span));
        let sides = [[Stmt::clone(yes)].into_iter().chain(joined).collect(), skipped];
        let [yes, no] = sides.map(|side| Box::new(Stmt::made(StmtKind::Block(side), span)));
        *stmt = Stmt::made(StmtKind::If(test.clone(), yes, Some(no)), span);
        Some(())
    }

    fn has_only_inner_jumps(&self, label: &str) -> bool {
        let region = self.site.stream.span(self.site.extent());
        self.kind != BodyKind::Region
            || self.site.flow.jumps.get(label).is_none_or(|&jumps| region.contains(jumps))
    }
}

fn nothing() -> StmtKind {
    StmtKind::Block(Vec::new())
}

fn labels_on(stmt: &Stmt) -> Labels {
    match &stmt.kind {
        StmtKind::Labeled(name, inner) => [vec![name.clone()], labels_on(inner)].concat(),
        _ => Vec::new(),
    }
}

fn is_empty(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Labeled(_, inner) => is_empty(inner),
        kind => matches!(kind, StmtKind::Block(body) if body.is_empty()),
    }
}

/// The labels at the start of a list, and those `after` it if it does nothing.
fn labels_from(list: &[Stmt], after: &[Rc<str>]) -> Labels {
    let mut labels = Vec::new();
    for stmt in list {
        labels.extend(labels_on(stmt));
        if !is_empty(stmt) {
            return labels;
        }
    }
    [&labels, after].concat()
}

/// The label of the `goto` with which a statement ends.
fn final_jump(stmt: &Stmt) -> Option<&Rc<str>> {
    match &stmt.kind {
        StmtKind::Goto(label) => Some(label),
        StmtKind::Block(body) => final_jump(body.last()?),
        _ => None,
    }
}

/// How many statements of the list a jump from before it passes over. They declare nothing.
fn passed_over(list: &[Stmt], label: &Rc<str>, exits: &Exits) -> Option<usize> {
    let target = list.iter().position(|stmt| labels_on(stmt).contains(label));
    let count = target.or(exits.next.contains(label).then_some(list.len()))?;
    let declares = |it: &Stmt| matches!(it.kind, StmtKind::Declaration(..));
    (!list[..count].iter().any(declares)).then_some(count)
}
