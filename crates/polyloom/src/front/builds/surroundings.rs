//! What another build may change in the code around a region, from which the facts about its
//! variables come: that one is dead, that its address goes nowhere, that it owns its block.
//!
//! Text that this build skips already counts as using what it names. That leaves the text which
//! only this build has, and the macros and functions which differ between builds. Where one of them
//! bears on a variable, the region gets a check. If no check can tell, the variable loses its
//! facts.

use super::BuildAssumptions;
use super::checks::call_of;
use crate::front::preprocess::conditionals::Conditional;
use crate::front::preprocess::lex::Token;
use crate::front::preprocess::macros::Macro;
use crate::front::preprocess::{Expansion, Extent};
use crate::front::unseen::guess;
use crate::ir::effects::UseKind;
use crate::ir::program::{EntityKind, Function};
use crate::ir::region::{BuildCheck, BuildTest, Storage, Symbol, SymbolId};
use crate::ir::tree::StmtKind;
use itertools::Itertools;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// A word outside the region that another build may expand to other code.
struct Switch<'a> {
    name: &'a str,
    definition: Option<&'a Rc<Macro>>,
    /// What it gives in this build.
    extent: Extent,
    /// The definitions that it may reach in any build.
    variants: Rc<[&'a Macro]>,
}

impl<'a> BuildAssumptions<'a> {
    /// Checks the facts of each symbol, or takes them back.
    pub fn rely_on_facts(&mut self, symbols: &mut [Symbol]) {
        let is_outer = |it: &Symbol| !matches!(it.storage, Storage::Region | Storage::Helper);
        let outer = symbols
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((index, it.origin.filter(|_| is_outer(it))?)));
        let (outer, switches) = (outer.collect_vec(), self.switches());
        let repetitions = self.repetition_checks(&switches);
        for &(index, id) in &outer {
            let symbol = &symbols[index];
            let live_after = symbol.live_after || self.may_be_read(id, &switches);
            let checks = repetitions.clone().zip(self.checks_of(id, symbol, &switches));
            let symbol = &mut symbols[index];
            symbol.live_after = live_after;
            match checks {
                Some((shared, own)) => self.checks.extend(shared.into_iter().chain(own)),
                None => {
                    (symbol.address_escapes, symbol.live_after) = (true, true);
                    (symbol.owns_block, symbol.definition, symbol.temporary) = (false, None, None);
                }
            }
        }
        for hook in switches.iter().filter(|switch| self.is_hook(switch)).collect_vec() {
            let at_risk = outer.iter().filter(|&&(index, id)| {
                let symbol = &symbols[index];
                (symbol.temporary.is_some()
                    || symbol.owns_block
                    || !symbol.live_after
                    || symbol.definition.is_some())
                    && self.program.find(&symbol.name, hook.extent.start) == Some(id)
                    && !self.site.unit.is_macro(&symbol.name)
                    && !self.is_named_by(id, hook)
            });
            let names = at_risk.map(|&(index, _)| symbols[index].name.clone()).collect_vec();
            if let Some(definition) = hook.definition.filter(|_| !names.is_empty()) {
                let text = format!("{} does not name {}", hook.name, names.join(" or "));
                let test = BuildTest::Unnamed(call_of(definition, |_| "pl_"), names);
                self.checks.push(BuildCheck { test, text });
            }
        }
    }

    fn switches(&self) -> Vec<Switch<'a>> {
        let stream = self.stream;
        let calls = stream
            .expansions
            .iter()
            .map(|it| (&*it.definition.name, Some(&it.definition), it.extent));
        let words = self.program.functions.iter().flat_map(|it| stream.redefined_words(it.extent));
        let words =
            words.map(|at| (&*stream.tokens[at].text, None, Extent { start: at, end: at + 1 }));
        let mut known = HashMap::new();
        let switch = |(name, definition, extent): (&'a str, Option<&'a Rc<Macro>>, Extent)| {
            let is_inside = self.site.extent().contains(extent) && self.site.holds(extent.start);
            (!is_inside).then_some(())?;
            let variants = known.entry((name, definition.map(Rc::as_ptr)));
            let variants =
                variants.or_insert_with(|| stream.other_code(name, definition).map(Rc::from));
            Some(Switch { name, definition, extent, variants: variants.clone()? })
        };
        calls.chain(words).filter_map(switch).collect()
    }

    /// Whether the build's flags may replace a whole statement, or a variable, by any code.
    fn is_hook(&self, switch: &Switch) -> bool {
        let Extent { start, end } = switch.extent;
        let token = |at: usize| self.stream.tokens.get(at);
        let begins = token(start.wrapping_sub(1))
            .is_some_and(|it| it.ends_statement() || it.is(")") || it.is("else"));
        let is_statement = begins && (start == end || token(end).is_some_and(|it| it.is(";")));
        let mut named =
            self.program.named(self.stream, switch.extent).map(|id| self.program.entity(id));
        let is_variable = end == start + 1 && named.any(|entity| entity.storage().is_some());
        (is_statement || is_variable)
            && self.site.unit.function_at(start).is_some()
            && switch.definition.is_some_and(|it| {
                self.stream.is_replaceable(it) && self.same_expansion(it).is_some()
            })
    }

    /// Whether the body of one of its definitions names a variable, or may paste its name.
    fn is_named_by(&self, id: SymbolId, switch: &Switch) -> bool {
        let name = &self.program.entity(id).name;
        let may_make = |variant: &&Macro| {
            let is_paste = |at: usize| variant.body.get(at).is_some_and(|it| it.is("##"));
            variant.free_words().any(|(at, word)| {
                match is_paste(at + 1) || is_paste(at.wrapping_sub(1)) {
                    true => name.contains(&*word.text),
                    false => word.text == *name,
                }
            })
        };
        switch.variants.iter().any(may_make)
            && self.program.find(name, switch.extent.start) == Some(id)
    }

    fn is_used_in(&self, id: SymbolId, extent: Extent) -> bool {
        !self.site.unit.uses.within(id, extent).is_empty()
    }

    /// The groups of the region's function that are neither in the region nor around it.
    fn nearby_conditionals(&self) -> impl Iterator<Item = &'a Conditional> {
        let (body, site) = (self.site.function.body.extent, self.site.extent());
        let span = self.stream.span(site);
        self.stream.conditionals.iter().filter(move |it| {
            let is_inside = site.start < it.extent.start && it.extent.end < site.end;
            body.start < it.extent.start
                && it.extent.end < body.end
                && !is_inside
                && !it.is_around(span)
        })
    }

    /// Whether another build may read the value that the region leaves: by a macro, or because it
    /// lacks or jumps past the assignment that ends the value's life in this one.
    fn may_be_read(&self, id: SymbolId, switches: &[Switch]) -> bool {
        let (function, site) = (self.site.function.extent, self.site.extent());
        let is_repeated = !self.site.loops.is_empty() || self.site.flow.jumps_back;
        let is_later = |extent: Extent| {
            function.contains(extent)
                && (is_repeated || extent.start >= site.end || self.site.skips(extent.start))
        };
        let mut uses = self.site.unit.uses.of(id).iter().filter(|one| !self.site.holds(one.at));
        let is_loaded =
            uses.any(|one| one.kind.may_read() && is_later(Extent { start: one.at, end: one.at }));
        let by_group = self.nearby_conditionals().filter(|it| is_later(it.extent)).any(|it| {
            let branches = [&it.skipped[..], self.stream.slice(it.extent)];
            is_loaded
                && (self.is_used_in(id, it.extent)
                    || branches.into_iter().any(|it| is_partial(it) || it.iter().any(is_control)))
        });
        by_group
            || switches.iter().filter(|it| is_later(it.extent)).any(|it| {
                let steers = it.variants.iter().any(|it| it.body.iter().any(is_control));
                self.is_named_by(id, it)
                    || (is_loaded && (steers || self.is_used_in(id, it.extent)))
            })
    }

    /// The checks that no other build puts a loop around the region, or jumps back across it.
    fn repetition_checks(&self, switches: &[Switch]) -> Option<Vec<BuildCheck>> {
        let (function, site) = (self.site.function.extent, self.site.extent());
        let rest = self.stream.slice(Extent { start: site.end, end: function.end });
        let is_ahead =
            |label: &Token| rest.windows(2).any(|it| it[0].text == label.text && it[1].is(":"));
        let repeats = |tokens: &[Token], at: Extent, is_partial: bool| match at.start >= site.end
            || self.site.skips(at.start)
        {
            true => tokens.windows(2).any(|it| it[0].is("goto") && !is_ahead(&it[1])),
            false => {
                is_partial && tokens.iter().any(|it| matches!(&*it.text, "for" | "while" | "do"))
            }
        };
        let groups = self
            .nearby_conditionals()
            .filter(|it| repeats(&it.skipped, it.extent, is_partial(&it.skipped)));
        let mut checks = self.branch_checks(groups)?;
        let mut tests = Vec::new();
        self.site.function.body.each_statement(&mut |statement| match &statement.kind {
            StmtKind::DoWhile(body, test) if !statement.is_loop() && body.extent.contains(site) => {
                tests.push(Extent { start: body.extent.end, end: test.extent.end });
            }
            _ => {}
        });
        for call in tests.into_iter().flat_map(|test| self.stream.expansions_in(test)) {
            let Expansion { definition, extent, .. } = call;
            checks.extend(self.word_checks(
                &definition.name,
                Some(definition),
                extent.start,
                true,
            )?);
        }
        for switch in switches.iter().filter(|it| function.contains(it.extent)) {
            let is_open = |body: &[Token]| {
                body.iter().map(Token::nesting).sum::<i32>() > 0
                    || (switch.extent.len() == 0
                        && is_partial(body)
                        && switch.extent.end == site.start)
            };
            if switch.variants.iter().any(|it| repeats(&it.body, switch.extent, is_open(&it.body)))
            {
                checks.extend(self.switch_checks(switch)?);
            }
        }
        Some(checks)
    }

    fn switch_checks(&self, switch: &Switch) -> Option<Vec<BuildCheck>> {
        self.word_checks(switch.name, switch.definition, switch.extent.start, true)
    }

    fn checks_of(
        &self,
        id: SymbolId,
        symbol: &Symbol,
        switches: &[Switch],
    ) -> Option<Vec<BuildCheck>> {
        let entity = self.program.entity(id);
        let is_private_array = entity.ty.is_array() && !symbol.address_escapes;
        let is_block = symbol.temporary.is_some() || symbol.owns_block || is_private_array;
        let mut checks = Vec::new();
        for switch in switches.iter().filter(|_| is_block || !symbol.address_escapes) {
            let (is_named, is_passed) =
                (self.is_named_by(id, switch), self.is_used_in(id, switch.extent));
            let changes = |variant: &&Macro| {
                variant.body.iter().enumerate().any(|(at, word)| {
                    let may_be = if variant.parameter(word).is_some() {
                        is_passed
                    } else {
                        word.text == entity.name
                    };
                    may_be && guess(&variant.body, at).is_some_and(|(own, _)| own != UseKind::Load)
                })
            };
            if (is_named && is_block)
                || ((is_named || is_passed) && switch.variants.iter().any(changes))
            {
                checks.extend(self.switch_checks(switch)?);
            }
        }
        if is_block {
            self.follow(id, symbol.temporary.is_some(), switches, &mut checks)?;
        }
        Some(checks)
    }

    /// Adds the checks of the statements that hand on or assign an address, also in the functions
    /// that they call. For a temporary, those that touch its contents count too.
    fn follow(
        &self,
        id: SymbolId,
        is_temporary: bool,
        switches: &[Switch],
        checks: &mut Vec<BuildCheck>,
    ) -> Option<()> {
        let (mut pending, mut seen) = (vec![id], HashSet::new());
        while let Some(id) = pending.pop() {
            let entity = self.program.entity(id);
            let statements = match entity.kind {
                _ if !seen.insert(id) => continue,
                EntityKind::Function(Some(index)) => {
                    let function = &self.program.functions[index];
                    checks.extend(self.branch_checks(self.other_versions(function))?);
                    pending.extend(self.pointers_of(function));
                    self.returned_addresses(function)
                }
                _ => {
                    let uses = self.site.unit.uses.of(id).iter().filter(|one| {
                        let is_access =
                            matches!(one.kind, UseKind::Load | UseKind::Store | UseKind::Update);
                        !self.site.holds(one.at) && (is_temporary || !is_access)
                    });
                    uses.map(|one| self.statement_at(one.at)).dedup().collect_vec()
                }
            };
            for statement in statements {
                for switch in switches.iter().filter(|it| {
                    it.extent.start <= statement.end && statement.start <= it.extent.end
                }) {
                    checks.extend(self.switch_checks(switch)?);
                }
                let is_within = |it: &&Conditional| {
                    statement.start < it.extent.start && it.extent.end <= statement.end
                };
                checks
                    .extend(self.branch_checks(self.stream.conditionals.iter().filter(is_within))?);
                let named = self.program.named(self.stream, statement);
                pending.extend(named.filter(|&id| {
                    matches!(self.program.entity(id).kind, EntityKind::Function(Some(_)))
                }));
            }
        }
        Some(())
    }

    /// The tokens around one, up to a `;` or a brace on each side.
    fn statement_at(&self, at: usize) -> Extent {
        let (before, rest) = self.stream.tokens.split_at(at.min(self.stream.tokens.len()));
        let start = before.iter().rposition(Token::ends_statement).map_or(0, |at| at + 1);
        Extent {
            start,
            end: before.len() + rest.iter().position(Token::ends_statement).unwrap_or(0),
        }
    }

    /// The groups that give another build another definition of a function, or another result.
    fn other_versions(&self, function: &'a Function) -> impl Iterator<Item = &'a Conditional> {
        let name = &self.program.entity(function.entity).name;
        let gives_address = !self.returned_addresses(function).is_empty();
        self.stream.conditionals.iter().filter(move |it| {
            let mut own = it.skipped.iter().chain(self.stream.slice(it.extent));
            match it.extent.contains(function.extent) {
                true => {
                    it.skipped.iter().any(|word| word.text == *name)
                        && !it.is_around(self.stream.span(self.site.extent()))
                }
                false => {
                    gives_address
                        && function.body.extent.contains(it.extent)
                        && own.any(|word| word.is("return"))
                }
            }
        })
    }

    fn pointers_of(&self, function: &Function) -> Vec<SymbolId> {
        let mut own = function.parameters.clone();
        function.body.each_statement(&mut |statement| own.extend(statement.declared()));
        own.retain(|&id| self.program.entity(id).ty.target().is_some());
        own
    }

    fn returned_addresses(&self, function: &Function) -> Vec<Extent> {
        let mut found = Vec::new();
        function.body.each_statement(&mut |statement| {
            if let StmtKind::Return(Some(result)) = &statement.kind {
                found.extend(result.ty.target().map(|_| statement.extent));
            }
        });
        found
    }
}

fn is_control(token: &Token) -> bool {
    matches!(&*token.text, "goto" | "return" | "break" | "continue" | "if" | "for" | "while")
}

/// Whether the tokens are not whole statements.
fn is_partial(tokens: &[Token]) -> bool {
    tokens.last().is_some_and(|last| !last.ends_statement())
        || tokens.iter().map(Token::nesting).sum::<i32>() != 0
}
