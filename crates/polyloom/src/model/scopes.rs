//! Scalars that are declared further out than their values live, as C89 has it.
//!
//! ```c
//! float m;
//! for (i = 0; i < n; i++) {                  for (i = 0; i < n; i++) {
//!   if (a[i] < 0) m = 0; else m = a[i];  →     float m; if (a[i] < 0) m = 0; else m = a[i];
//!   b[i] = m;                                  b[i] = m;
//! }                                          }
//! ```
//!
//! A write that data may skip also reads, so on the left `m` seems to pass from one iteration to the
//! next. The text shows that it does not. So it is declared again around the shortest run of
//! statements before and after which it is dead.

use super::evaluate::Variables;
use super::scop::{Scop, Work};
use crate::ir::liveness::{after_each, before_one, between_iterations, exposed};
use crate::ir::region::{Region, Storage, Symbol, SymbolId};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{ExprId, ExprKind, Stmt, StmtKind};
use std::collections::{BTreeMap, BTreeSet};
use std::slice::from_ref;

/// The model's region with such declarations, if it gains any.
pub fn narrowed(scop: &Scop, variables: &Variables) -> Option<Region> {
    let (source, mut writes) = (&*scop.region, doubtful_writes(scop));
    writes.retain(|&id, _| can_redeclare(source, variables, id));
    (!writes.is_empty()).then_some(())?;
    let mut region = source.clone();
    let (mut body, live) = (std::mem::take(&mut region.body), variables.live_out().collect());
    Narrowing { region: &mut region, writes }.list(&mut body, &live, &Symbols::new());
    (region.symbols.len() > source.symbols.len()).then_some(Region { body, ..region })
}

/// The writes of variables that count as reads, in statements that never use the old value.
fn doubtful_writes(scop: &Scop) -> BTreeMap<SymbolId, BTreeSet<ExprId>> {
    let mut writes: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for statement in &scop.statements {
        let Work::Source(body) = &statement.work else { continue };
        let is_shared = |array| scop.array(array).rank < statement.depth();
        let updates = statement.accesses.iter().filter(|it| it.writes && it.reads);
        let nodes: BTreeSet<_> =
            updates.filter(|it| is_shared(it.array)).filter_map(|it| it.node).collect();
        if nodes.is_empty() {
            continue;
        }
        let read = exposed(from_ref(&body.code));
        body.code.walk(&mut |node| {
            if let Some(id) = node.variable().filter(|id| !read.contains(id))
                && nodes.contains(&node.id)
            {
                writes.entry(id).or_default().insert(node.id);
            }
        });
    }
    writes
}

/// Whether only its name leads to it, and no type names it.
fn can_redeclare(region: &Region, variables: &Variables, id: SymbolId) -> bool {
    let (symbol, own) = (region.symbol(id), Symbols::from([id]));
    let mut lengths: Vec<_> = region.symbols.iter().flat_map(|it| it.ty.lengths()).collect();
    region.body.iter().for_each(|it| it.walk(&mut |node| lengths.extend(node.ty.lengths())));
    variables.is_hidden(id)
        && symbol.storage.is_automatic()
        && symbol.ty.is_arithmetic()
        && symbol.ty.specifier().is_some()
        && !lengths.iter().any(|length| syntax::mentions(length, &own))
}

struct Narrowing<'a> {
    region: &'a mut Region,
    writes: BTreeMap<SymbolId, BTreeSet<ExprId>>,
}

impl Narrowing<'_> {
    /// `live` is what is live after the list, and `jump` where a `break` or `continue` leads.
    fn list(&mut self, list: &mut Vec<Stmt>, live: &Symbols, jump: &Symbols) {
        let lives = after_each(list, live, jump);
        list.iter_mut().zip(&lives).for_each(|(stmt, live)| self.inside(stmt, live, jump));
        for id in self.writes.keys().copied().collect::<Vec<_>>() {
            while let Some([first, last]) = self.run(list, id, live, jump) {
                let run = list.drain(first..=last).collect();
                list.insert(first, self.redeclared(id, run));
            }
        }
    }

    fn inside(&mut self, stmt: &mut Stmt, live: &Symbols, jump: &Symbols) {
        let again = syntax::is_loop(stmt).then(|| between_iterations(stmt, live));
        let (live, jump) = again.as_ref().map_or((live, jump), |again| (again, again));
        let parts = match &mut stmt.kind {
            StmtKind::Block(list) => return self.list(list, live, jump),
            StmtKind::For { body, .. } => vec![&mut **body],
            _ => stmt.children_mut(),
        };
        for part in parts {
            let mut alone = vec![std::mem::replace(part, Stmt::made(StmtKind::Break, part.span))];
            self.list(&mut alone, live, jump);
            *part = alone.remove(0);
        }
    }

    /// The first and last statement of a run that starts with a doubtful write of the variable, and
    /// that no value of it enters or leaves.
    fn run(
        &self,
        list: &[Stmt],
        id: SymbolId,
        live: &Symbols,
        jump: &Symbols,
    ) -> Option<[usize; 2]> {
        let is_start = |&at: &usize| {
            let mut found = false;
            list[at].walk(&mut |node| {
                found |= node.variable() == Some(id) && self.writes[&id].contains(&node.id)
            });
            found
        };
        (0..list.len()).filter(is_start).find_map(|first| {
            let lives = after_each(list, live, jump);
            let is_entered = before_one(&list[first], lives[first].clone(), jump).contains(&id);
            let mut last = (first..list.len()).find(|&at| !lives[at].contains(&id))?;
            // What the run declares must stay in scope.
            if list[first..=last].iter().any(|it| !it.declared().is_empty()) {
                last = list.len() - 1;
            }
            let name = &self.region.symbol(id).name;
            let mut hides =
                |it: &Stmt| it.declared().iter().any(|&it| self.region.symbol(it).name == *name);
            let escapes = |it: &Stmt| {
                it.any(&mut hides)
                    || jump.contains(&id) && (syntax::breaks(it) || syntax::continues(it))
            };
            let is_left = lives[last].contains(&id) || list[first..=last].iter().any(escapes);
            (!is_entered && !is_left).then_some([first, last])
        })
    }

    /// The run as a block with its own variable. That has the same name, so all spellings hold.
    fn redeclared(&mut self, id: SymbolId, run: Vec<Stmt>) -> Stmt {
        let Symbol { name, ty, span, .. } = self.region.symbol(id).clone();
        let own = self.region.add_symbol(name, ty, Storage::Region, span);
        self.region.shadowed.push(id);
        let span = run.iter().fold(run[0].span, |all, it| all.to(it.span));
        let declaration = Stmt::made(StmtKind::Declare(own, Vec::new()), span);
        let mut block = Stmt::made(StmtKind::Block([vec![declaration], run].concat()), span);
        block.each_expression_mut(&mut |expr| {
            expr.walk_mut(&mut |node| {
                if node.variable() == Some(id) {
                    node.kind = ExprKind::Variable(own);
                }
            })
        });
        block
    }
}
