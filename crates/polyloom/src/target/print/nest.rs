//! The tree of loops, tests and scopes as lines of C with OpenMP.

use super::captures::Captures;
use super::errors::Errors;
use super::lines::Line;
use super::partials::{self, Partial};
use super::printer::Printer;
use super::value::Values;
use super::{gang, storage, threads, transfers};
use crate::ir::print::Binding;
use crate::ir::types::Type;
use crate::loops::{
    Code, Kind, Loop, Name, Placement, Stmt, StorageId, Store, Value, is_word_character,
};
use crate::plan::LoopKind;
use itertools::Itertools;
use polyloom_isl::Result;

pub struct Nest<'a> {
    values: Values<'a>,
    errors: Option<&'a Errors<'a>>,
    /// The name of the heap block.
    block: &'a str,
    captures: Captures,
    /// The counters and the pointers to the heap that are in scope. None changes in an inner loop.
    fixed: Vec<Name>,
    is_threaded: bool,
}

/// `extended` for compilers of GNU C, and `portable` for the others.
pub fn for_gnu_c(extended: Vec<Line>, portable: Vec<Line>) -> Vec<Line> {
    if extended == portable {
        return extended;
    }
    let directive = |text: &str| vec![Line::Directive(text.into())];
    let otherwise = if portable.is_empty() { Vec::new() } else { directive("#else") };
    [directive("#ifdef __GNUC__"), extended, otherwise, portable, directive("#endif")].concat()
}

impl<'a> Nest<'a> {
    pub fn new(values: Values<'a>, errors: Option<&'a Errors<'a>>, block: &'a str) -> Nest<'a> {
        let captures = Captures::new(&values.printer, values.storages);
        Nest { values, errors, block, captures, fixed: Vec::new(), is_threaded: false }
    }

    pub fn statements(&mut self, body: &[Stmt]) -> Result<Vec<Line>> {
        body.iter().map(|stmt| self.statement(stmt)).flatten_ok().collect()
    }

    fn statement(&mut self, Stmt { kind, body, .. }: &Stmt) -> Result<Vec<Line>> {
        let (values, printer) = (self.values, self.values.printer);
        Ok(match kind {
            Kind::For(header) => {
                let mut print = || match header.gangs.is_empty() {
                    true => self.repeated(header, body),
                    false => self.in_gangs(header, body),
                };
                match values.held {
                    Some(held) => held.bases.around(&printer, header, body, print)?,
                    None => print()?,
                }
            }
            Kind::When(test) => {
                Line::guarded(&[values.text(test, Binding::Conditional)?], self.statements(body)?)
            }
            Kind::If(tests) => Line::guarded(&printer.tests(tests), self.statements(body)?),
            Kind::Scope(storages) => self.scope(storages, body)?,
            Kind::Dialects => for_gnu_c(self.statement(&body[0])?, self.statement(&body[1])?),
            Kind::Subscripts(all) => {
                let constants =
                    all.iter().map(|(name, it)| printer.constant(name, printer.index(it)));
                Line::scoped([constants.collect(), self.statements(body)?].concat())
            }
            Kind::Calls(all) => {
                let constant = |(name, call): &(Name, Value)| -> Result<Line> {
                    let ty = printer.type_name(&Type::plain(call.ty.kind.clone()))?;
                    Ok(Line::Declare(format!(
                        "const {ty} {name} = {};",
                        values.text(call, Binding::Assignment)?
                    )))
                };
                Line::scoped(
                    [all.iter().map(constant).try_collect()?, self.statements(body)?].concat(),
                )
            }
            Kind::Leaf(Some(id), code) if !code.is_empty() => {
                vec![Line::Credited(printer.scop.statement(*id).origin, values.leaf(code)?)]
            }
            Kind::Leaf(_, code) => values.leaf(code)?,
            Kind::NoteError(time) => {
                Vec::from_iter(self.errors.map(|it| it.note(self.is_threaded, time)))
            }
            Kind::Transfer(transfer) => vec![transfers::line(&values, transfer)?],
            Kind::At(_) | Kind::Unrolled | Kind::Lanes(_) | Kind::Copy { .. } | Kind::Block => {
                self.statements(body)?
            }
        })
    }

    fn scope(&mut self, ids: &[StorageId], body: &[Stmt]) -> Result<Vec<Line>> {
        let (Values { printer, storages, .. }, outer) = (self.values, self.fixed.len());
        let own = || ids.iter().map(|&id| (id, &storages[id.0]));
        let pointers = own().filter(|(_, it)| matches!(it.placement, Placement::Heap { .. }));
        self.fixed.extend(pointers.map(|(_, it)| it.name.clone()));
        let mut lines = self.statements(body)?;
        self.fixed.truncate(outer);
        let holds_buffers = |ids: &[StorageId]| {
            ids.iter().all(|id| matches!(storages[id.0].store, Store::Buffer(_)))
        };
        // A scope that ends where this one does needs no block of its own.
        if matches!(body.last(), Some(Stmt { kind: Kind::Scope(inner), .. }) if holds_buffers(ids) && holds_buffers(inner))
            && let Some(Line::Block(head, block)) = lines.last_mut()
            && head.is_empty()
        {
            let block = std::mem::take(block);
            lines.splice(lines.len() - 1.., block);
        }
        if lines.is_empty() {
            return Ok(lines);
        }
        let declarations = own().map(|(_, it)| storage::declaration(&printer, it, self.block));
        // Compilers warn of a variable that is only set, or not used at all.
        let unread = own().rev().filter(|&(id, _)| holds_buffers(&[id]) && !is_read(id, body));
        let uses = unread.map(|(_, it)| Line::Plain(format!("(void){};", it.name)));
        // The bytes may have held another type before.
        let is_reused = own().any(|(_, it)| it.scratchpad_end().is_some());
        let uses = uses.chain(is_reused.then(|| Line::Plain(printer.require("PL_FENCE") + ";")));
        Ok(Line::scoped([declarations.try_collect()?, uses.collect(), lines].concat()))
    }

    fn repeated(&mut self, header: &Loop, body: &[Stmt]) -> Result<Vec<Line>> {
        let (printer, was_threaded) = (self.values.printer, self.is_threaded);
        self.fixed.push(header.counter.clone());
        self.is_threaded |= header.shared_levels > 0;
        let (rings, storages) = (self.values.held.map(|it| &it.rings), self.values.storages);
        let rotation = rings.map(|it| it.enter(&printer, storages, header, body)).transpose()?;
        let rotation = rotation.unwrap_or_default();
        let code = self.statements(body).and_then(|mut body| {
            if body.is_empty() {
                return Ok(body);
            }
            body.extend(rotation.after_each.iter().cloned());
            body.splice(..0, header.barrier.map(|it| Line::Plain(printer.require(it) + ";")));
            self.around(header, body)
        });
        self.is_threaded = was_threaded;
        self.fixed.pop();
        rings.into_iter().for_each(|it| it.leave(&rotation));
        let mut code = code?;
        let unrolling = header.unrolling.filter(|_| !code.is_empty());
        code.splice(..0, unrolling.map(|it| Line::Directive(printer.require(it))));
        let is_alone = code.is_empty() || rotation.before.is_empty();
        Ok(if is_alone { code } else { Line::scoped([rotation.before, code].concat()) })
    }

    fn in_gangs(&mut self, header: &Loop, body: &[Stmt]) -> Result<Vec<Line>> {
        let (printer, Loop { counter, first, .. }) = (self.values.printer, header);
        let mut code =
            vec![Line::Declare(format!("{} {counter} = {};", printer.int(), printer.index(first)))];
        self.fixed.push(counter.clone());
        for one in &header.gangs {
            code.extend(gang::around(&printer, header, one, self.statements(&one.body)?)?);
        }
        let barrier = header.barrier.map(|it| Line::Plain(printer.require(it) + ";"));
        code.push(Line::Block(
            gang::head(&printer, header, 1),
            barrier.into_iter().chain(self.statements(body)?).collect(),
        ));
        self.fixed.pop();
        Ok(Line::scoped(code))
    }

    /// The loop around its printed `body`, with its directives and partial results.
    fn around(&self, header: &Loop, body: Vec<Line>) -> Result<Vec<Line>> {
        let Values { printer, storages, .. } = self.values;
        let partials = header.partials.iter().map(|it| Partial::new(&printer, storages, it));
        let partials: Vec<Partial> = partials.try_collect()?;
        let is_fixed = |name: &str| self.fixed.iter().any(|it| **it == *name);
        let local = |hint: &str| printer.indexer.names.local(hint, &is_fixed);
        let annotation = header.independence.map(|it| Line::Directive(printer.require(it)));
        // clang would take our lanes for sixteen sums, and gather the terms of each.
        let dialect = &printer.scop.region.dialect;
        let splits_sums = dialect.is_clang && dialect.reorders_sums;
        if header.shared_levels == 0 && !splits_sums && !partials.iter().all(Partial::is_exact) {
            return Ok(partials::in_lanes(&printer, &partials, header, &local, annotation, body));
        }
        let is_copied = |name: &str| is_fixed(name) && *name != *header.counter;
        let copies =
            (header.shared_levels > 0).then(|| self.captures.clause(&body, is_copied)).flatten();
        let code = Line::Block(head(&printer, header, &local), body);
        let clauses = match &header.kind {
            _ if header.shared_levels == 0 => {
                return Ok(partials::on_its_own(
                    &partials,
                    annotation.into_iter().chain([code]).collect(),
                ));
            }
            LoopKind::Parallel(sharing) if !partials.is_empty() => {
                return partials::on_threads(&printer, &partials, sharing, copies, &local, code);
            }
            LoopKind::Parallel(sharing) => vec![
                (header.shared_levels > 1).then(|| format!("collapse({})", header.shared_levels)),
                sharing.uneven.then(|| "schedule(dynamic)".into()),
                threads::reaches(&printer, &sharing.work, sharing.minimum_work)?
                    .map(|it| format!("if({it})")),
            ],
            // Strips start threads only if there are several.
            kind => {
                let second = printer.index(&header.first.clone().plus(1, &header.step));
                let several = format!("{second} <= {}", printer.index(&header.last));
                let enough =
                    kind.threads().map(|it| threads::reaches(&printer, &it.work, it.minimum_work));
                let tests = [several].into_iter().chain(enough.transpose()?.flatten()).join(" && ");
                vec![Some(format!("if({tests})"))]
            }
        };
        Ok(vec![
            threads::start(&printer, "parallel for", clauses.into_iter().flatten().chain(copies)),
            code,
        ])
    }
}

/// `for (…)`, in OpenMP's canonical form unless the loop is `Independent`.
fn head(printer: &Printer, header: &Loop, local: &dyn Fn(&str) -> Name) -> String {
    let Loop { counter, first, last, step, counts_down, .. } = header;
    let (comparison, mut end) = match last.constant {
        _ if *counts_down => (">=", printer.index(last)),
        -1 => ("<", printer.index(&last.clone().offset(1))),
        _ => ("<=", printer.index(last)),
    };
    let mut start = format!("{} {counter} = {}", printer.int(), printer.index(first));
    // gcc drops the annotation from a loop whose test branches, as a sanitizer's does.
    if matches!(header.kind, LoopKind::Independent) && !end.chars().all(is_word_character) {
        let name = local(&format!("{}_end", counter.trim_end_matches('_')));
        start += &format!(", {name} = {end}");
        end = name.to_string();
    }
    let sign = if *counts_down { '-' } else { '+' };
    let advance = match step.as_number() {
        Some(1) => format!("{counter}{sign}{sign}"),
        _ => format!("{counter} {sign}= {}", printer.index(step)),
    };
    format!("for ({start}; {counter} {comparison} {end}; {advance})")
}

/// Whether the code uses the storage other than as the target of an assignment or a step.
fn is_read(id: StorageId, body: &[Stmt]) -> bool {
    fn reads(id: StorageId, value: &Value, is_target: bool) -> bool {
        let mut operands = value.operands.iter().enumerate();
        (!is_target && value.address().is_some_and(|address| address.storage == Some(id)))
            || operands.any(|(at, it)| reads(id, it, at == 0 && value.target().is_some()))
    }
    let is_reader = |stmt: &Stmt| {
        matches!(&stmt.kind, Kind::Leaf(_, code)
            if code.iter().flat_map(Code::values).any(|value| reads(id, value, false)))
    };
    body.iter().any(|stmt| stmt.any(&is_reader))
}
