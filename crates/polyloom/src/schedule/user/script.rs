//! A script of loop transformations: `reverse S1 i; shift S1 i by n; fuse S1 S2`.
//!
//! Each command edits the nests as soon as it is read, with no regard to dependences. The state
//! after every command is kept, so that an illegal result can be blamed on one of them.

use super::expression::{Scope, divisor, require_modest};
use super::nests::{DEEPEST, Loop, Nests};
use super::tokens::{Parsed, Tokens, quoted};
use super::{Step, named, statement};
use crate::diag::{Span, Text};
use crate::model::scop::{Scop, StatementId};
use crate::schedule::Failure;
use itertools::Itertools;
use polyloom_isl::Aff;

const MOST_COMMANDS: usize = 256;

/// A command's names with the usual one first, its operands, and what reads and applies it.
type Command = (&'static [&'static str], &'static str, fn(&mut Script) -> Parsed<()>);

const COMMANDS: [Command; 9] = [
    (&["fuse", "fusion"], "S1 S2 ... [LOOP]", |it| it.fuse()),
    (&["fission", "distribute"], "S1 ... [LOOP]", |it| it.fission()),
    (&["shift", "reindex"], "S1 ... LOOP by AMOUNT", |it| it.shift()),
    (&["scale"], "S1 ... LOOP by N", |it| it.scale()),
    (&["reverse"], "S1 LOOP", |it| it.reverse()),
    (&["permute", "interchange"], "S1 LOOP LOOP ...", |it| it.permute()),
    (&["skew"], "S1 LOOP OTHER [by N]", |it| it.skew()),
    (&["tile"], "S1 LOOP ... by N ...", |it| it.tile()),
    (&["parallel"], "S1 LOOP", |it| it.parallel()),
];

/// The state after each command, starting from `nests`.
pub fn run(scop: &Scop, text: &str, nests: Nests) -> Parsed<Vec<Step>> {
    let tokens = Tokens::new(text, Text::Transform)?;
    let mut script = Script { scop, tokens, nests, verb: Span::default() };
    let mut steps = Vec::new();
    loop {
        while script.tokens.eat(";") || script.tokens.eat("\n") {}
        if script.tokens.peek().text.is_empty() && !steps.is_empty() {
            return Ok(steps);
        }
        script.command()?;
        if steps.len() == MOST_COMMANDS {
            let message = format!("a script has at most {MOST_COMMANDS} commands");
            return Err(script.fault(message, None));
        }
        let cause = script.tokens.label(script.tokens.since(script.verb));
        steps.push(Step { nests: script.nests.clone(), causes: vec![cause] });
    }
}

struct Script<'a> {
    scop: &'a Scop,
    tokens: Tokens<'a>,
    nests: Nests,
    /// The first word of the present command.
    verb: Span,
}

impl Script<'_> {
    fn command(&mut self) -> Parsed<()> {
        let verb = self.tokens.name("a command")?;
        self.verb = verb.span;
        let Some((_, operands, read)) = COMMANDS.iter().find(|it| it.0.contains(&verb.text)) else {
            let help = format!("the commands are {}", COMMANDS.iter().map(|it| it.0[0]).join(", "));
            return Err(self.fault(format!("unknown command {}", quoted(verb.text)), Some(help)));
        };
        let mut outcome = read(self);
        if outcome.is_ok() && !self.is_at_end() {
            outcome = Err(self.tokens.expected("`;` or the end of the line"));
        }
        if let Err(Failure::Request(fault)) = &mut outcome {
            fault.note = Some(format!("the form is `{} {operands}`", verb.text));
        }
        outcome
    }

    fn parallel(&mut self) -> Parsed<()> {
        let (id, depth) = self.one_loop()?;
        self.nests.make_parallel(id, depth);
        Ok(())
    }

    fn fuse(&mut self) -> Parsed<()> {
        let ids = self.statements()?;
        if ids.len() < 2 {
            return Err(self.tokens.expected("another statement"));
        }
        let depths = ids.iter().map(|&id| self.nests.path(id).loops.len());
        let innermost = depths.fold(DEEPEST, usize::min).saturating_sub(1);
        let depth = if self.is_at_end() { innermost } else { self.depth(ids[0])? };
        self.require_loop(&ids, depth)?;
        ids[1..].iter().for_each(|&id| self.nests.fuse(ids[0], id, depth + 1));
        Ok(())
    }

    fn fission(&mut self) -> Parsed<()> {
        let ids = self.statements()?;
        let depth = if self.is_at_end() { 0 } else { self.depth(ids[0])? };
        self.require_loop(&ids, depth)?;
        ids.into_iter().for_each(|id| self.nests.separate(id, depth));
        Ok(())
    }

    fn shift(&mut self) -> Parsed<()> {
        let (ids, depth) = self.statements_in_loop()?;
        self.tokens.expect("by")?;
        let terms = Scope::new(self.scop, &[]).integer(&mut self.tokens)?;
        self.recount(&ids, depth, |loops| {
            let counter = &loops[depth].counter;
            counter.add(&terms.pullback(&counter.domain_space().function(&[])))
        })
    }

    fn scale(&mut self) -> Parsed<()> {
        let (ids, depth) = self.statements_in_loop()?;
        self.tokens.expect("by")?;
        let factor = self.factor()?;
        self.recount(&ids, depth, |loops| loops[depth].counter.scale(factor))
    }

    fn reverse(&mut self) -> Parsed<()> {
        let (id, depth) = self.one_loop()?;
        self.recount(&self.nests.inside(id, depth), depth, |loops| loops[depth].counter.neg())
    }

    fn skew(&mut self) -> Parsed<()> {
        let id = statement(self.scop, &mut self.tokens)?;
        let [depth, other] = self.depths(id)?[..] else {
            return Err(self.fault("`skew` takes two loops", None));
        };
        let factor = if self.tokens.eat("by") { self.factor()? } else { 1 };
        let ids = self.perfect_nest(id, &[depth, depth.max(other)])?;
        self.recount(&ids, depth, |loops| {
            loops[depth].counter.add(&loops[other].counter.scale(factor))
        })
    }

    fn permute(&mut self) -> Parsed<()> {
        let id = statement(self.scop, &mut self.tokens)?;
        let depths = self.depths(id)?;
        if depths.len() < 2 {
            return Err(self.tokens.expected("another loop"));
        }
        if depths.is_sorted() {
            let help = Some("name them in their new order, outermost first".into());
            return Err(self.fault("these loops are in this order already", help));
        }
        for id in self.perfect_nest(id, &depths)? {
            let loops = self.nests.loops_mut(id);
            let moved = depths.iter().map(|&depth| loops[depth].clone()).collect_vec();
            depths.iter().sorted().zip(moved).for_each(|(&depth, one)| loops[depth] = one);
        }
        Ok(())
    }

    fn tile(&mut self) -> Parsed<()> {
        let id = statement(self.scop, &mut self.tokens)?;
        let depths = self.depths(id)?;
        self.tokens.expect("by")?;
        let mut sizes = vec![divisor(&mut self.tokens)?];
        while sizes.len() < depths.len() && !self.is_at_end() {
            self.tokens.eat(",");
            sizes.push(divisor(&mut self.tokens)?);
        }
        sizes.resize(depths.len(), sizes[sizes.len() - 1]);
        let outermost = depths.iter().copied().fold(DEEPEST, usize::min);
        for id in self.perfect_nest(id, &depths)? {
            let loops = &self.nests.path(id).loops;
            if loops.len() + depths.len() > DEEPEST {
                return Err(self.fault(format!("a nest has at most {DEEPEST} loops"), None));
            }
            let tiles = depths.iter().zip(&sizes).map(|(&depth, &size)| {
                let counter = self.modest(loops[depth].counter.scale_down(size).floor())?;
                let name = loops[depth].name.as_ref().map(|name| format!("{name}_tile"));
                Ok(Loop { name, counter, parallel: false })
            });
            let tiles = tiles.collect::<Parsed<_>>()?;
            self.nests.enclose(id, outermost, tiles);
        }
        Ok(())
    }

    /// Gives the statements a new counter at `depth`, made from their loops.
    fn recount(
        &mut self,
        ids: &[StatementId],
        depth: usize,
        counter: impl Fn(&[Loop]) -> Aff,
    ) -> Parsed<()> {
        for &id in ids {
            let counter = self.modest(counter(&self.nests.path(id).loops))?;
            self.nests.loops_mut(id)[depth].counter = counter;
        }
        Ok(())
    }

    fn modest(&self, counter: Aff) -> Parsed<Aff> {
        require_modest(&self.tokens, self.tokens.since(self.verb), &counter)?;
        Ok(counter)
    }

    /// The statements in the outermost of these loops around `id`, if all are in the innermost.
    fn perfect_nest(&self, id: StatementId, depths: &[usize]) -> Parsed<Vec<StatementId>> {
        let (outer, inner) = depths.iter().copied().minmax().into_option().unwrap_or_default();
        let ids = self.nests.inside(id, outer);
        let Some(&stray) = ids.iter().find(|&&other| self.nests.shared_loops(id, other) <= inner)
        else {
            return Ok(ids);
        };
        let [stray, own] = [stray, id].map(|id| &self.scop.statement(id).name);
        let message = format!("{stray} is in only some of these loops");
        Err(self.fault(message, Some(format!("put `fission {own} {}` first", outer + 1))))
    }

    fn require_loop(&self, ids: &[StatementId], depth: usize) -> Parsed<()> {
        match ids.iter().find(|&&id| self.nests.path(id).loops.len() <= depth) {
            Some(&id) => {
                let name = &self.scop.statement(id).name;
                Err(self.fault(format!("{name} has no loop at depth {}", depth + 1), None))
            }
            None => Ok(()),
        }
    }

    fn one_loop(&mut self) -> Parsed<(StatementId, usize)> {
        let id = statement(self.scop, &mut self.tokens)?;
        Ok((id, self.depth(id)?))
    }

    fn statements_in_loop(&mut self) -> Parsed<(Vec<StatementId>, usize)> {
        let ids = self.statements()?;
        let depth = self.depth(ids[0])?;
        self.require_loop(&ids, depth)?;
        Ok((ids, depth))
    }

    /// One or more, each once.
    fn statements(&mut self) -> Parsed<Vec<StatementId>> {
        let mut ids = vec![statement(self.scop, &mut self.tokens)?];
        while self.tokens.eat(",") || !named(self.scop, self.tokens.peek().text).is_empty() {
            ids.push(statement(self.scop, &mut self.tokens)?);
        }
        Ok(ids.into_iter().unique().collect())
    }

    /// One or more different loops around the statement.
    fn depths(&mut self, id: StatementId) -> Parsed<Vec<usize>> {
        let mut depths = vec![self.depth(id)?];
        while !self.is_at_end() && self.tokens.peek().text != "by" {
            self.tokens.eat(",");
            let (span, depth) = (self.tokens.peek().span, self.depth(id)?);
            if depths.contains(&depth) {
                return Err(self.tokens.fault(span, "this loop is named twice", None));
            }
            depths.push(depth);
        }
        Ok(depths)
    }

    /// A loop around the statement, by its name or by its depth counted from 1.
    fn depth(&mut self, id: StatementId) -> Parsed<usize> {
        let word = self.tokens.peek();
        if !word.is_name() && !word.is_number() {
            return Err(self.tokens.expected("a loop's name or depth"));
        }
        self.tokens.take();
        let loops = &self.nests.path(id).loops;
        let by_name = loops.iter().rposition(|one| one.name.as_deref() == Some(word.text));
        let by_depth = || (0..loops.len()).find(|depth| word.text.parse() == Ok(depth + 1));
        by_name.or_else(by_depth).ok_or_else(|| {
            let name = &self.scop.statement(id).name;
            let mut known = (1..).zip(loops).map(|(depth, one)| match &one.name {
                Some(name) => format!("{name} ({depth})"),
                None => depth.to_string(),
            });
            let help = (!loops.is_empty()).then(|| format!("its loops are {}", known.join(", ")));
            self.tokens.fault(word.span, format!("{name} has no loop {}", quoted(word.text)), help)
        })
    }

    fn factor(&mut self) -> Parsed<i64> {
        let sign = if self.tokens.eat("-") { -1 } else { 1 };
        match self.tokens.number()? {
            (0, span) => Err(self.tokens.fault(span, "a factor cannot be 0", None)),
            (size, _) => Ok(sign * size),
        }
    }

    fn is_at_end(&self) -> bool {
        matches!(self.tokens.peek().text, "" | ";" | "\n")
    }

    /// A fault in the present command as a whole.
    fn fault(&self, message: impl Into<String>, help: Option<String>) -> Failure {
        self.tokens.fault(self.tokens.since(self.verb), message, help)
    }
}
