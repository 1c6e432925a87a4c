//! One thread's share of a loop under the user's `omp for`, as a chunk of that loop.
//!
//! A static schedule gives each thread one range of iterations, and the same range in any two loops
//! of one length. So a first loop finds the range, and the user's loop runs all of it in its first
//! iteration. Every iteration stays on its thread, whatever `nowait` lets the program see of that.
//!
//! ```c
//!                                #pragma omp for schedule(static) nowait
//!                                for (y = 0; y < n; y++) first = y - turns++;
//! #pragma omp for                #pragma omp for schedule(static)
//! for (y = 0; y < n; y++)   →    for (y = 0; y < n; y++)
//!   row(y);                        if (y == first)
//!                                    for (turn = 0; turn < turns; turn++) row(first + turn);
//! ```
//!
//! `parallel for` becomes a `parallel` with the user's clauses around both loops.

use super::text::{can_repeat, text};
use super::{Steps, stepped};
use crate::diag::Span;
use crate::front::Unit;
use crate::front::preprocess::lex::join;
use crate::front::preprocess::{Extent, Pragma};
use crate::front::site::Moves;
use crate::ir::effects::has_effect;
use crate::ir::region::{Frame, Part, Pass};
use crate::ir::tree::{ExprKind, Stmt, StmtKind};
use crate::normalize::Arrangement;
use itertools::Itertools;
use std::slice;

/// With any other, it matters in which iteration of the user's loop the work is done.
const CLAUSES: &str = "parallel for private firstprivate reduction shared default schedule nowait \
    if num_threads proc_bind copyin";

/// The share of a loop with a nest in its body. Around less, the first loop would cost too much.
pub fn share<'a>(unit: &'a Unit, whole: &'a Stmt) -> Option<Arrangement<'a>> {
    let StmtKind::For { init, condition: Some(condition), step: Some(step), body } = &whole.kind
    else {
        return None;
    };
    let (program, stream) = (&unit.program, &unit.stream);
    let construct = unit.constructs_of(whole)?.pop()?;
    let is_plain = construct.clauses.iter().all(|(name, operands)| match *name {
        "schedule" => operands.len() == 2 && operands[0].is("static"),
        _ => CLAUSES.split(' ').any(|word| word == *name),
    });
    (is_plain && construct.has("for") && unit.has_nest(body)).then_some(())?;
    let (counter, rises) = stepped(unit, step)?;
    let entity = program.entity(counter);
    let start = match &init[..] {
        [Stmt { kind: StmtKind::Expr(first), .. }] => match &first.kind {
            ExprKind::Assign(None, _, value) => &**value,
            _ => return None,
        },
        _ => entity.initializer.as_deref()?,
    };
    // The header runs twice, and outside the reach of the clauses or inside it.
    let header = Extent { start: whole.extent.start, end: body.extent.start };
    let is_own = |id| id != counter && construct.private.contains(&id);
    let is_repeatable = !has_effect(program, start)
        && !has_effect(program, condition)
        && !program.named(stream, header).any(is_own)
        && unit.uses.changes_within(counter, body.extent).is_empty()
        && can_repeat(unit, whole.extent)
        && stream.is_boundary(header.start)
        && entity.ty.alias.is_none_or(|id| program.is_visible(id, whole.extent));
    let span = unit.cover(body.extent).ok().filter(|_| is_repeatable)?;
    let header = Span { start: whole.span.start, end: span.start };
    stream.file.directives_in(header).is_empty().then_some(())?;
    let (lead, guard) = guard(unit, construct.pragma, header.start)?;
    // A build without OpenMP would warn of a directive that the user has not written.
    let guard = guard.or(construct.has("parallel").then(|| "#ifdef _OPENMP".into()));

    let (t, ty) = (&entity.name, text(unit, entity.ty.written?)?);
    let [first, turns, turn] = ["first_turn", "turns", "turn"].map(|name| unit.fresh_name(name));
    let (back, on) = if rises { ('-', '+') } else { ('+', '-') };
    let line = |text: &str| vec![Part::Text(text.into())];
    let copy =
        |span: Span| vec![Part::Numbering(span.start), Part::Text("".into()), Part::Copy(span)];
    let pragma = |words: &str| {
        let own = line(&format!("#pragma omp {words}"));
        match &guard {
            Some(test) => [line(test), own, line("#endif")].concat(),
            None => own,
        }
    };
    let kept = construct.clauses.iter().filter(|(name, _)| !matches!(*name, "for" | "schedule"));
    let clauses = kept.map(|(name, operands)| match operands.is_empty() {
        true => name.to_string(),
        false => format!("{name}({}", join(operands.iter().copied())),
    });
    let (clauses, finds) = (clauses.collect_vec().join(" "), pragma("for schedule(static) nowait"));
    let (team, runs) = match construct.has("parallel") {
        true => (pragma(&clauses), finds.clone()),
        false => (Vec::new(), pragma(format!("for schedule(static) {clauses}").trim_end())),
    };
    let before = [
        team,
        line("{ /* polyloom: each thread finds its iterations, and then runs them together. */"),
        line(&format!("  {ty} {first} = 0;")),
        line(&format!("  long long {turns} = 0;")),
        finds,
        copy(header),
        line(&format!("  {first} = ({ty})({t} {back} {turns}++);")),
        runs,
        copy(header),
        line(&format!("  if ({t} == {first})")),
    ];
    let uses_counter = !unit.uses.within(counter, body.extent).is_empty();
    let own = format!("    const {ty} {t} = ({ty})({first} {on} {turn});");
    let statements = [
        line(&format!("  for (long long {turn} = 0; {turn} < {turns}; {turn}++) {{")),
        if uses_counter { line(&own) } else { Vec::new() },
        copy(span),
        line("  }"),
    ];
    Some(Arrangement {
        statements: slice::from_ref(body),
        span,
        moves: Moves::default(),
        frame: Frame {
            pass: Pass::Sharing,
            replaced: Span { start: lead, end: span.end },
            before: before.concat(),
            statements: statements.concat(),
            after: line("}"),
        },
        steps: Some(Steps {
            counter,
            type_name: ty,
            rises,
            uses_counter,
            period: 1,
            rotation: None,
            names: [first, turns, turn],
            body: body.extent,
            span: whole.span,
        }),
    })
}

/// Where the pragma's text starts, and the `#if` that holds nothing else, if there is one. Absent
/// unless it is a directive that stands directly before the `end`.
fn guard(unit: &Unit, pragma: &Pragma, end: usize) -> Option<(usize, Option<String>)> {
    let file = &unit.stream.file;
    let lead = Span { start: pragma.span.start, end };
    file.tokens_in(lead).is_empty().then_some(())?;
    match file.directives_in(lead) {
        [own] if own.name() == "pragma" => Some((lead.start, None)),
        [_, closing] if closing.name() == "endif" => {
            let group = file.groups[closing.group?].span;
            let [opening, _, _] = file.directives_in(group) else { return None };
            let test = format!("#{}", join(&opening.tokens));
            file.tokens_in(group).is_empty().then_some((group.start, Some(test)))
        }
        _ => None,
    }
}
