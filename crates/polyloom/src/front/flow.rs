//! The control flow of one function, for asking whether a variable is live.
//!
//! A variable is live at a place if some path from there reaches a use that may read it before an
//! assignment that surely overwrites it. Under `#if`, no assignment or jump is sure, and in a
//! function with jumps that its tree does not show everything is live.

use crate::diag::Span;
use crate::front::preprocess::{Extent, PragmaKind, Stream};
use crate::ir::effects::Uses;
use crate::ir::program::{EntityKind, Function, Program};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// How the names of the library's functions end that may return more than once.
const RETURN_TWICE: [&str; 4] = ["setjmp", "getcontext", "swapcontext", "vfork"];

#[derive(Debug, Default)]
pub struct Flow {
    /// The first is the function's exit.
    nodes: Vec<Node>,
    /// Where control goes when a statement ends normally.
    after: HashMap<Extent, usize>,
    /// Where it goes when a statement begins.
    entries: HashMap<Extent, usize>,
    /// For each label that a `goto` names in any build, the text that holds all those that do.
    pub jumps: HashMap<Rc<str>, Span>,
    /// Whether a jump may lead back to earlier text.
    pub jumps_back: bool,
    has_hidden_jumps: bool,
}

#[derive(Debug, Default)]
struct Node {
    /// The tokens that it evaluates.
    extent: Extent,
    /// What it surely overwrites.
    kills: Vec<SymbolId>,
    next: Vec<usize>,
}

/// Where `break` and `continue` go, and the node that chooses a `case`.
#[derive(Clone, Copy, Default)]
struct Exits {
    on_break: usize,
    on_continue: usize,
    switch: usize,
}

impl Flow {
    pub fn new(function: &Function, program: &Program, stream: &Stream) -> Flow {
        let flow = Flow { nodes: vec![Node::default()], ..Flow::default() };
        let branch = stream.file.pieces[stream.origins[function.body.extent.start].piece].branch;
        let mut builder = Builder { program, stream, branch, flow, labels: HashMap::new() };
        builder.statement(&function.body, 0, Exits::default());
        let mut flow = builder.flow;

        let written = stream.file.tokens_in(stream.span(function.extent));
        let mut skipped_gotos = 0;
        for (tokens, count) in [(stream.slice(function.extent), -1), (written, 1)] {
            for pair in tokens.windows(2).filter(|pair| pair[0].is("goto") || pair[0].is("&&")) {
                let span = pair[0].span.to(pair[1].span);
                let all = flow.jumps.entry(pair[1].text.clone()).or_insert(span);
                *all = all.to(span);
                skipped_gotos += count * i32::from(pair[0].is("goto"));
            }
        }
        let returns_twice = |id| {
            matches!(program.entity(id).kind, EntityKind::Function(_))
                && program.attributes_of(id, stream).iter().any(|it| it.name == "returns_twice")
        };
        let mut words = stream.slice(function.extent).iter();
        let resumes = words.any(|word| RETURN_TWICE.iter().any(|name| word.text.ends_with(name)))
            || program.named(stream, function.extent).any(returns_twice);
        flow.has_hidden_jumps = function.has_hidden_jumps || resumes || skipped_gotos > 0;
        flow.jumps_back |= flow.has_hidden_jumps;
        flow
    }

    /// Whether some path from the end of a statement reads the variable before overwriting it.
    pub fn is_live_after(&self, statement: Extent, id: SymbolId, uses: &Uses) -> bool {
        self.is_live_at(self.after.get(&statement), id, uses)
    }

    /// Likewise from its start.
    pub fn is_live_before(&self, statement: Extent, id: SymbolId, uses: &Uses) -> bool {
        self.is_live_at(self.entries.get(&statement), id, uses)
    }

    fn is_live_at(&self, node: Option<&usize>, id: SymbolId, uses: &Uses) -> bool {
        let Some(&first) = node.filter(|_| !self.has_hidden_jumps) else {
            return true;
        };
        let (mut pending, mut seen) = (vec![first], HashSet::from([first]));
        while let Some(node) = pending.pop().map(|node| &self.nodes[node]) {
            if uses.within(id, node.extent).iter().any(|one| !one.through && one.kind.may_read()) {
                return true;
            }
            if !node.kills.contains(&id) {
                pending.extend(node.next.iter().filter(|&&next| seen.insert(next)));
            }
        }
        false
    }
}

struct Builder<'a> {
    program: &'a Program,
    stream: &'a Stream,
    /// The `#if` branch that the function is in.
    branch: Option<usize>,
    flow: Flow,
    labels: HashMap<Rc<str>, usize>,
}

impl Builder<'_> {
    /// Adds a statement that goes on to `next`, and returns its entry. Works from back to front.
    fn statement(&mut self, statement: &Stmt, next: usize, exits: Exits) -> usize {
        let entry = self.parts(statement, next, exits);
        self.flow.entries.insert(statement.extent, entry);
        let first = Extent { end: statement.extent.start + 1, ..statement.extent };
        if self.stream.pragmas_in(first).iter().all(|it| it.kind() != PragmaKind::Parallel) {
            return entry;
        }
        // What a parallel construct assigns may be a private copy, so older values get past it.
        self.flow.nodes.push(Node { next: vec![entry, next], ..Node::default() });
        self.flow.nodes.len() - 1
    }

    fn parts(&mut self, statement: &Stmt, next: usize, exits: Exits) -> usize {
        self.flow.after.insert(statement.extent, next);
        match &statement.kind {
            StmtKind::Expr(term) => self.sequence(term, next),
            StmtKind::Declaration(declared, _) => {
                self.node(statement.extent, declared.clone(), vec![next])
            }
            StmtKind::Block(body) => {
                body.iter().rfold(next, |next, inner| self.statement(inner, next, exits))
            }
            StmtKind::If(test, yes, no) => {
                let no = no.as_ref().map_or(next, |no| self.statement(no, next, exits));
                let yes = self.statement(yes, next, exits);
                self.term(Some(test), vec![yes, no])
            }
            StmtKind::For { init, condition, step, body } => {
                let test = self.term(condition.as_ref(), vec![next]);
                let step = self.term(step.as_ref(), vec![test]);
                let body = self.statement(
                    body,
                    step,
                    Exits { on_break: next, on_continue: step, ..exits },
                );
                self.flow.nodes[test].next.push(body);
                init.first().map_or(test, |init| self.statement(init, test, exits))
            }
            StmtKind::DoWhile(body, test) => {
                let test = self.term(Some(test), vec![next]);
                let body = self.statement(
                    body,
                    test,
                    Exits { on_break: next, on_continue: test, ..exits },
                );
                self.flow.nodes[test].next.extend(statement.is_loop().then_some(body));
                body
            }
            StmtKind::Switch(value, body) => {
                let switch = self.term(Some(value), vec![next]);
                self.statement(body, next, Exits { on_break: next, switch, ..exits });
                switch
            }
            StmtKind::Case(_, inner) => {
                let entry = self.statement(inner, next, exits);
                self.flow.nodes[exits.switch].next.push(entry);
                entry
            }
            StmtKind::Labeled(name, inner) => {
                let (entry, label) = (self.statement(inner, next, exits), self.label(name));
                self.flow.nodes[label].next.push(entry);
                entry
            }
            StmtKind::Goto(name) => {
                let label = self.label(name);
                self.flow.jumps_back |= self.flow.nodes[label].next.is_empty();
                self.jump(statement, label, next)
            }
            StmtKind::Break => self.jump(statement, exits.on_break, next),
            StmtKind::Continue => self.jump(statement, exits.on_continue, next),
            StmtKind::Return(_) => self.jump(statement, 0, next),
            StmtKind::Declare(..) | StmtKind::Require(_) => {
                self.node(statement.extent, Vec::new(), vec![next])
            }
        }
    }

    /// Whether every build that compiles the function also compiles the tokens.
    fn is_certain(&self, extent: Extent) -> bool {
        self.stream.file.pieces[self.stream.origins[extent.start].piece].branch == self.branch
    }

    fn jump(&mut self, statement: &Stmt, target: usize, next: usize) -> usize {
        let otherwise = (!self.is_certain(statement.extent)).then_some(next);
        self.node(statement.extent, Vec::new(), [target].into_iter().chain(otherwise).collect())
    }

    fn label(&mut self, name: &Rc<str>) -> usize {
        *self.labels.entry(name.clone()).or_insert_with(|| {
            self.flow.nodes.push(Node::default());
            self.flow.nodes.len() - 1
        })
    }

    /// One node for each operand of a comma, since a later one may read what an earlier one sets.
    fn sequence(&mut self, term: &Expr, next: usize) -> usize {
        match &term.kind {
            ExprKind::Binary(BinaryOp::Comma, first, last) => {
                let last = self.sequence(last, next);
                self.sequence(first, last)
            }
            _ => self.term(Some(term), vec![next]),
        }
    }

    fn term(&mut self, term: Option<&Expr>, next: Vec<usize>) -> usize {
        let (mut pending, mut kills) = (Vec::from_iter(term), Vec::new());
        while let Some(part) = pending.pop() {
            match &part.kind {
                ExprKind::Assign(None, target, value) => {
                    kills.extend(self.program.variable_of(target));
                    pending.push(value);
                }
                ExprKind::Binary(BinaryOp::Comma, first, last) => pending.extend([&**first, last]),
                _ => {}
            }
        }
        self.node(term.map_or(Extent::default(), |term| term.extent), kills, next)
    }

    fn node(&mut self, extent: Extent, mut kills: Vec<SymbolId>, next: Vec<usize>) -> usize {
        if !self.is_certain(extent) {
            kills.clear();
        }
        self.flow.nodes.push(Node { extent, kills, next });
        self.flow.nodes.len() - 1
    }
}
