//! The user's OpenMP constructs that stay as written, and what they mean for a region inside.
//!
//! Such a region is run by the user's threads, and starts none of its own. Other threads may be at
//! work on the variables that it shares with them, and its new code may name only variables that
//! mean the same there as outside.

use crate::diag::{Refusal, Span};
use crate::front::preprocess::Pragma;
use crate::front::preprocess::lex::Token;
use crate::front::site::Site;
use crate::front::unit::Unit;
use crate::ir::program::EntityKind;
use crate::ir::region::{Region, Storage, SymbolId};
use crate::ir::syntax;
use crate::ir::tree::{Expr, Stmt, StmtKind};

/// The words of the directives whose statement may hold regions. SIMD lanes and devices cannot run
/// all that is generated.
const DIRECTIVES: &str = "parallel for sections section single master masked critical ordered task \
    taskloop taskgroup";
const CLAUSES: &str = "private firstprivate lastprivate reduction shared default schedule collapse \
    nowait if num_threads proc_bind order copyin copyprivate filter hint depend untied final \
    mergeable priority grainsize num_tasks nogroup";
/// These give each thread a variable of its own.
const PRIVATIZING: [&str; 4] = ["private", "firstprivate", "lastprivate", "reduction"];

/// One directive with its statement.
pub struct Construct<'a> {
    pub pragma: &'a Pragma,
    pub clauses: Vec<(&'a str, Vec<&'a Token>)>,
    statement: &'a Stmt,
    /// The loops that it shares out, outermost first. They must stay a perfect nest.
    pub loops: Vec<&'a Stmt>,
    /// Those of its clauses, and the counters of its loops.
    pub private: Vec<SymbolId>,
}

impl<'a> Construct<'a> {
    /// Absent unless all of the directive is understood.
    fn new(unit: &Unit, pragma: &'a Pragma, statement: &'a Stmt) -> Option<Construct<'a>> {
        let mut clauses = pragma.clauses();
        let is_in = |list: &str, name: &str| list.split(' ').any(|word| word == name);
        (clauses.len() > 1 && clauses.remove(0).0 == "omp" && is_in(DIRECTIVES, clauses[0].0))
            .then_some(())?;
        let (mut private, mut depth) = (Vec::new(), 0);
        for (name, operands) in &clauses {
            (is_in(DIRECTIVES, name) || is_in(CLAUSES, name)).then_some(())?;
            let first = operands.first().map(|token| &*token.text);
            match (*name, first) {
                ("for" | "taskloop", _) => depth = depth.max(1),
                ("collapse", _) if operands.len() == 2 => depth = first?.parse().ok()?,
                ("default", Some("shared" | "none")) => {}
                ("collapse" | "default", _) | ("ordered" | "reduction", Some("inscan")) => {
                    return None;
                }
                ("ordered", Some(_)) => return None,
                _ if PRIVATIZING.contains(name) => private.extend(listed(unit, pragma, operands)?),
                _ => {}
            }
        }
        let mut loops: Vec<&Stmt> = Vec::new();
        let mut next = statement;
        while loops.len() < depth {
            let StmtKind::For { body, .. } = &next.kind else { return None };
            private.extend(unit.counters(next, false));
            loops.push(next);
            next = syntax::alone(body);
        }
        Some(Construct { pragma, clauses, statement, loops, private })
    }

    pub fn has(&self, word: &str) -> bool {
        self.clauses.iter().any(|(name, _)| *name == word)
    }

    /// Whether its statement runs on other threads than the one that meets it.
    fn spawns(&self) -> bool {
        self.has("parallel") || self.is_task()
    }

    /// A task copies variables without a clause that says so.
    fn is_task(&self) -> bool {
        self.has("task") || self.has("taskloop")
    }

    fn declares(&self, unit: &Unit, id: SymbolId) -> bool {
        self.statement.extent.holds(unit.program.entity(id).scope.start)
    }

    /// Whether a variable from outside may be named in it, and is the same variable then.
    fn passes_on(&self, unit: &Unit, id: SymbolId) -> bool {
        let has = |clause: &str, word: &str| {
            let mut own = self.clauses.iter().filter(|(name, _)| *name == clause);
            own.any(|(_, operands)| operands.iter().any(|token| token.is(word)))
        };
        let entity = unit.program.entity(id);
        let is_copy = has("firstprivate", &entity.name) && entity.is_automatic();
        let is_allowed = !has("default", "none") || has("shared", &entity.name);
        self.declares(unit, id) || is_copy || (is_allowed && !self.private.contains(&id))
    }
}

/// The variables that a clause lists, without its modifiers and the bounds of array sections. Absent
/// if a macro may hide some.
fn listed(unit: &Unit, pragma: &Pragma, operands: &[&Token]) -> Option<Vec<SymbolId>> {
    let (mut names, mut depth) = (Vec::new(), 0);
    for token in operands {
        depth += i32::from(token.is("[")) - i32::from(token.is("]"));
        if depth == 0 && token.is(":") {
            names.clear();
        }
        names.extend((depth == 0 && token.is_word()).then_some(&*token.text));
    }
    let variable = |name| unit.program.find(name, pragma.before).filter(|_| !unit.is_macro(name));
    names.into_iter().map(variable).collect()
}

impl Unit {
    /// The constructs that govern a statement, outermost first. Absent if one can hold no region.
    pub fn constructs_of<'a>(&'a self, statement: &'a Stmt) -> Option<Vec<Construct<'a>>> {
        self.governing(statement).map(|pragma| Construct::new(self, pragma, statement)).collect()
    }

    /// Likewise those around some code. It does not count one whose pragma lies in the code.
    fn constructs_around(&self, code: Span) -> Option<Vec<Construct<'_>>> {
        let (first, mut all) = (self.stream.token_at(code.start), Vec::new());
        let function = self.function_at(first).map(|index| &self.program.functions[index]);
        let mut next =
            function.filter(|it| !self.stream.pragmas_in(it.extent).is_empty()).map(|it| &it.body);
        while let Some(statement) = next {
            for pragma in self.governing(statement).filter(|it| it.span.start < code.start) {
                all.push(Construct::new(self, pragma, statement)?);
            }
            next = statement.children().into_iter().find(|inner| inner.extent.holds(first));
        }
        Some(all)
    }

    /// Whether some code lies inside one of the user's constructs.
    pub fn is_in_team(&self, code: Span) -> bool {
        self.constructs_around(code).is_none_or(|all| !all.is_empty())
    }

    /// Refuses new code that `names` a variable which the constructs around the region hide or
    /// replace, and which the user's own code there does not name.
    pub fn check_names(
        &self,
        region: &Region,
        names: impl Fn(&str) -> bool,
    ) -> Result<(), Refusal> {
        let constructs = self.constructs_around(region.span).unwrap_or_default();
        let outer = region.symbols.iter().filter(|it| it.storage != Storage::Helper);
        for (id, name) in outer.filter_map(|it| Some((it.origin?, &it.name))) {
            if let Some(construct) =
                self.hiding(&constructs, region.span, id).filter(|_| names(name))
            {
                let reason =
                    format!("the new loops need `{name}`, which this pragma does not share");
                let help = format!("list `{name}` in its `shared` clause, and in no other");
                return Err(Refusal::new(construct.pragma.span, reason, help));
            }
        }
        Ok(())
    }

    fn hiding<'c>(
        &self,
        all: &'c [Construct<'c>],
        code: Span,
        id: SymbolId,
    ) -> Option<&'c Construct<'c>> {
        let mut named = self.program.named(&self.stream, self.stream.extent_of(code));
        all.iter().find(|it| !it.passes_on(self, id)).filter(|_| !named.any(|other| other == id))
    }
}

impl Site<'_> {
    /// The site's region, without the facts that hold only while a single thread runs its function.
    pub fn fitted_to_team(&self, mut region: Region) -> Result<Region, Refusal> {
        let (unit, span) = (self.unit, region.span);
        let Some(constructs) = unit.constructs_around(span) else {
            let reason =
                "the loops lie in a construct that holds only for the code as it is written";
            return Err(Refusal::new(span, reason, "mark loops outside that construct"));
        };
        let Some(outermost) = constructs.first() else { return Ok(region) };
        region.dialect.forbids_threads = true;
        let is_function = |id| matches!(self.entity(id).kind, EntityKind::Function(Some(_)));
        let has_call = self.program.named(self.stream, self.extent()).any(is_function);
        let origins: Vec<_> = region.symbols.iter().map(|it| it.origin).collect();
        // A pointer from outside still leads to the original of a variable that has been copied.
        let misleads = |id: SymbolId, is_address: bool| {
            let may_copy = |it: &Construct| {
                !it.declares(unit, id) && (it.private.contains(&id) || it.is_task())
            };
            let is_object = is_address && !syntax::is_pointer(&self.entity(id).ty);
            (is_object && constructs.iter().any(may_copy))
                || unit.hiding(&constructs, span, id).is_some()
        };
        for symbol in &mut region.symbols {
            let is_outer = !matches!(symbol.storage, Storage::Region | Storage::Helper);
            let Some(id) = symbol.origin.filter(|_| is_outer) else { continue };
            let is_pointer = syntax::is_pointer(&symbol.ty);
            let origin = |part: &Expr| origins[part.variable()?.0];
            let mut is_unfit =
                |part: &Expr| origin(part).is_some_and(|it| misleads(it, is_pointer));
            symbol.definition.take_if(|value| value.any(&mut is_unfit));

            // A private pointer may still lead to a block that all threads use.
            let outside = constructs.iter().rev().take_while(|it| !it.declares(unit, id));
            let is_from_outside = outside.clone().any(Construct::spawns);
            if is_pointer && (is_from_outside || unit.uses.is_named_unseen(id)) {
                (symbol.owns_block, symbol.temporary) = (false, None);
            }
            let privatizer = outside.clone().find(|it| it.private.contains(&id));
            let is_shared =
                outside.take_while(|it| !it.private.contains(&id)).any(Construct::spawns);
            let is_changed = !unit.uses.changes_within(id, outermost.statement.extent).is_empty();
            let refuse = |what: &str| {
                let (reason, at) =
                    (format!("`{}` {what}", symbol.name), privatizer.unwrap_or(outermost));
                Err(Refusal::new(at.pragma.span, reason, "declare it inside the construct"))
            };
            match symbol.storage {
                Storage::Static if has_call && privatizer.is_some() => {
                    return refuse("is private here, but not in the functions that are called");
                }
                Storage::Register if is_shared && is_changed => {
                    return refuse("is a `register` variable that threads share");
                }
                _ if is_shared && is_changed => {
                    (symbol.address_escapes, symbol.live_after) = (true, true);
                    symbol.temporary = None;
                }
                _ => {}
            }
        }
        Ok(region)
    }
}
