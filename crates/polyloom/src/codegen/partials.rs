//! The partial results that a concurrent loop keeps of a total.

use super::actions::{Action, Store};
use super::bounds::Range;
use super::c::Stmt;
use super::memory::{Memory, Request};
use super::printer::Printer;
use super::source::Source;
use super::sum::Sum;
use super::threads::{self, TEAM};
use super::updates::wrapping;
use crate::ir::types::Type;
use crate::model::reduction::Operator;
use crate::plan::Threads;
use itertools::Itertools;
use polyloom_isl::Result;

/// Enough partial results to fill several vectors, which hide the latency of an addition.
const LANES: i128 = 16;

/// A total, and the variable that takes its updates inside one loop.
pub struct Partial<'a> {
    operator: Operator,
    ty: &'a Type,
    specifier: String,
    total: String,
    name: String,
}

/// Sends the updates of each total that is promoted around the `actions` to a partial result,
/// until [`Memory::leave`] is called for it.
pub fn enter<'a>(
    printer: &Printer<'a>,
    memory: &mut Memory,
    actions: &[&Action],
) -> Result<Vec<Partial<'a>>> {
    let runs = actions.iter().filter_map(|action| action.job.as_run());
    let updated = runs.flat_map(|run| {
        run.statement.accesses.iter().filter_map(|access| {
            let place = run.place(access.node?).filter(|place| place.coordinates.is_empty())?;
            let Store::Promotion(id) = place.store else { return None };
            Some((id, place.array, access.commutes?))
        })
    });
    let mut partials = Vec::new();
    for (id, array, operator) in updated.unique_by(|(id, ..)| *id) {
        // A promotion inside the loop is private already.
        let Ok(total) = memory.cell(Store::Promotion(id), &[]) else { continue };
        let (array, store) = (printer.scop.array(array), Store::Promotion(id));
        let specifier = Source::as_written(&printer.scop.region).declaration(&array.element, "")?;
        memory.enter(&Request::scalar(store, &format!("{}_part", array.name), &specifier))?;
        let name = memory.cell(store, &[])?;
        partials.push(Partial { operator, ty: &array.element, specifier, total, name });
    }
    Ok(partials)
}

impl Partial<'_> {
    pub fn is_exact(&self) -> bool {
        self.ty.as_integer().is_some()
    }

    /// The value to start from. Where folding a value in twice changes nothing, that is the `total`.
    fn start<'t>(&self, total: &'t str) -> &'t str {
        match self.operator {
            Operator::Sum if !self.is_exact() => "-0.0f",
            Operator::Sum | Operator::Xor => "0",
            Operator::Product => "1",
            Operator::And | Operator::Or | Operator::Least | Operator::Greatest => total,
        }
    }

    fn declare(&self, value: &str) -> Stmt {
        Stmt::Declare(format!("{} {} = {value};", self.specifier, self.name))
    }

    fn fold(&self, into: &str, value: &str) -> Stmt {
        let token = match self.operator {
            Operator::Sum => '+',
            Operator::Product => '*',
            Operator::And => '&',
            Operator::Or => '|',
            Operator::Xor => '^',
            Operator::Least => '<',
            Operator::Greatest => '>',
        };
        Stmt::Line(match wrapping(self.operator, self.ty) {
            Some(wide) => {
                format!("{into} = ({})(({wide}){into} {token} ({wide}){value});", self.specifier)
            }
            // A total that starts as NaN gives way, as it does in fmin and fmax.
            None if self.operator.is_extreme() && !self.is_exact() => {
                format!("{into} = {value} {token} {into} || {into} != {into} ? {value} : {into};")
            }
            None if self.operator.is_extreme() => {
                format!("{into} = {value} {token} {into} ? {value} : {into};")
            }
            None => format!("{into} {token}= {value};"),
        })
    }
}

fn finish(partials: &[Partial]) -> Vec<Stmt> {
    partials.iter().map(|partial| partial.fold(&partial.total, &partial.name)).collect()
}

/// The loop `code` with one partial result for each total. Compilers vectorize an exact one.
pub fn on_its_own(partials: &[Partial], code: Vec<Stmt>) -> Vec<Stmt> {
    let starts = partials.iter().map(|partial| partial.declare(partial.start(&partial.total)));
    Stmt::scoped([starts.collect(), code, finish(partials)].concat())
}

/// The loop `code` shared among threads. Their shares and the order in which their results are
/// combined are fixed, so one number of threads always gives the same bits.
pub fn on_threads(
    printer: &Printer,
    partials: &[Partial],
    sharing: &Threads,
    copies: Option<String>,
    code: Stmt,
) -> Result<Vec<Stmt>> {
    let enough = threads::reaches(printer, &sharing.work, sharing.minimum_work)?;
    let names = partials.iter().map(|partial| &partial.name).join(", ");
    let clauses = enough.map(|test| format!("if({test})")).into_iter().chain(copies);
    let clauses = clauses.chain([format!("firstprivate({names})")]);
    let turn = printer.unused("turn", &|name| printer.is_counter(name));
    let head = format!("for (int {turn} = 0; {turn} < {}; {turn}++)", printer.require(&TEAM));
    let directive = |words: &str| threads::directive(printer, words);
    let share = if sharing.uneven { "static, 1" } else { "static" };
    let mut team = vec![directive(&format!("for schedule({share}) nowait"))];
    team.push(code);
    team.push(directive("for ordered schedule(static, 1) nowait"));
    team.push(Stmt::Block(
        head,
        vec![directive("ordered"), Stmt::Block(String::new(), finish(partials))],
    ));
    let starts = partials.iter().map(|partial| partial.declare(partial.start(&partial.total)));
    let mut lines = starts.collect_vec();
    lines.push(threads::start(printer, "parallel", clauses));
    lines.push(Stmt::Block(String::new(), team));
    Ok(Stmt::scoped(lines))
}

/// The loop of `counter` around `body`, with neighbouring iterations adding to different partial
/// results. A compiler may vectorize that without reordering anything itself.
pub fn in_lanes(
    printer: &Printer,
    partials: &[Partial],
    (counter, range): (&str, &Range),
    annotation: Option<Stmt>,
    body: Vec<Stmt>,
) -> Vec<Stmt> {
    let is_taken = |name: &str| name == counter || printer.is_counter(name);
    let [next, lane] = ["next", "lane"].map(|hint| printer.unused(hint, &is_taken));
    let (int, step, last) = (printer.int(), i128::from(range.step), &range.last);
    let each_lane =
        |body| Stmt::Block(format!("for (int {lane} = 0; {lane} < {LANES}; {lane}++)"), body);
    let [mut whole, mut loads, mut stores, mut ends]: [Vec<Stmt>; 4] = Default::default();
    for partial @ Partial { specifier, name, .. } in partials {
        let lanes = printer.unused(&format!("{name}lanes"), &is_taken);
        let own = format!("{lanes}[{lane}]");
        whole.push(Stmt::Declare(format!("{specifier} {lanes}[{LANES}];")));
        loads.push(Stmt::Line(format!("{name} = {own};")));
        stores.push(Stmt::Line(format!("{own} = {name};")));
        ends.push(partial.fold(&partial.total, &own));
    }
    let advance = if step == 1 { format!("{counter}++") } else { format!("{counter} += {step}") };
    let across = format!(
        "for ({int} {lane} = 0, {counter} = {next}; {lane} < {LANES}; {lane}++, {advance})"
    );
    let across = Stmt::Block(across, [loads, body.clone(), stores.clone()].concat());
    let fits = |lanes: i128| format!("{} <= {last}", Sum::term(&next).offset((lanes - 1) * step));
    let groups = format!("for (; {}; {next} += {})", fits(LANES), LANES * step);
    whole.push(each_lane(stores));
    whole.push(Stmt::Block(groups, annotation.into_iter().chain([across]).collect()));
    whole.push(each_lane(ends));
    let restart = |one: &Partial| Stmt::Line(format!("{} = {};", one.name, one.start(&one.total)));
    whole.extend(partials.iter().map(restart));
    let rest = format!("for ({int} {counter} = {next}; {counter} <= {last}; {advance})");
    let start = Stmt::Declare(format!("{int} {next} = {};", range.first));
    on_its_own(
        partials,
        vec![start, Stmt::If(fits(2 * LANES), whole, Vec::new()), Stmt::Block(rest, body)],
    )
}
