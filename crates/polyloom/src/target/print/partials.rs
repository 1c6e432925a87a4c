//! The partial results that a concurrent loop keeps of a total.

use super::lines::Line;
use super::printer::Printer;
use super::threads;
use crate::ir::types::Type;
use crate::loops::{self, Index, Loop, Name, Storage, wrapping};
use crate::model::reduction::Operator;
use crate::plan::Threads;
use crate::target::tuning::code::LANES;
use itertools::Itertools;
use polyloom_isl::Result;

/// Gives a name like the hint that hides no variable in scope.
type Local<'a> = &'a dyn Fn(&str) -> Name;

pub struct Partial<'a> {
    operator: Operator,
    ty: &'a Type,
    specifier: String,
    total: &'a str,
    name: &'a str,
}

impl<'a> Partial<'a> {
    pub fn new(printer: &Printer, storages: &'a [Storage], of: &loops::Partial) -> Result<Self> {
        let (total, part) = (&storages[of.total.0], &storages[of.part.0]);
        let (ty, specifier) = (&part.element, printer.type_name(&part.element)?);
        Ok(Partial { operator: of.operator, ty, specifier, total: &total.name, name: &part.name })
    }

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

    fn declare(&self, value: &str) -> Line {
        Line::Declare(format!("{} {} = {value};", self.specifier, self.name))
    }

    fn fold(&self, into: &str, value: &str) -> Line {
        let token = match self.operator {
            Operator::Sum => '+',
            Operator::Product => '*',
            Operator::And => '&',
            Operator::Or => '|',
            Operator::Xor => '^',
            Operator::Least => '<',
            Operator::Greatest => '>',
        };
        Line::Plain(match wrapping(self.operator, self.ty).and_then(|it| it.specifier()) {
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

fn finish(partials: &[Partial]) -> Vec<Line> {
    partials.iter().map(|partial| partial.fold(partial.total, partial.name)).collect()
}

/// The loop `code` with one partial result for each total. Compilers vectorize an exact one.
pub fn on_its_own(partials: &[Partial], code: Vec<Line>) -> Vec<Line> {
    let starts = partials.iter().map(|partial| partial.declare(partial.start(partial.total)));
    Line::scoped([starts.collect(), code, finish(partials)].concat())
}

/// The loop `code` shared among threads. Their shares and the order in which their results are
/// combined are fixed, so one number of threads always gives the same bits.
pub fn on_threads(
    printer: &Printer,
    partials: &[Partial],
    sharing: &Threads,
    copies: Option<String>,
    local: Local,
    code: Line,
) -> Result<Vec<Line>> {
    let enough = threads::reaches(printer, &sharing.work, sharing.minimum_work)?;
    let names = partials.iter().map(|partial| partial.name).join(", ");
    let clauses = enough.map(|test| format!("if({test})")).into_iter().chain(copies);
    let clauses = clauses.chain([format!("firstprivate({names})")]);
    let turn = local("turn");
    let head = format!("for (int {turn} = 0; {turn} < {}; {turn}++)", printer.require("PL_TEAM"));
    let directive = |words: &str| threads::directive(printer, words);
    let share = if sharing.uneven { "static, 1" } else { "static" };
    let mut team = vec![directive(&format!("for schedule({share}) nowait"))];
    team.push(code);
    team.push(directive("for ordered schedule(static, 1) nowait"));
    team.push(Line::Block(
        head,
        vec![directive("ordered"), Line::Block(String::new(), finish(partials))],
    ));
    let starts = partials.iter().map(|partial| partial.declare(partial.start(partial.total)));
    let mut lines = starts.collect_vec();
    lines.push(threads::start(printer, "parallel", clauses));
    lines.push(Line::Block(String::new(), team));
    Ok(Line::scoped(lines))
}

/// The loop around `body`, with neighbouring iterations adding to different partial
/// results. A compiler may vectorize that without reordering anything itself.
pub fn in_lanes(
    printer: &Printer,
    partials: &[Partial],
    header: &Loop,
    local: Local,
    annotation: Option<Line>,
    body: Vec<Line>,
) -> Vec<Line> {
    let [next, lane] = ["next", "lane"].map(local);
    let (int, counter, step) = (printer.int(), &header.counter, header.step.constant);
    let last = printer.index(&header.last);
    let each_lane =
        |body| Line::Block(format!("for (int {lane} = 0; {lane} < {LANES}; {lane}++)"), body);
    let [mut whole, mut loads, mut stores, mut ends]: [Vec<Line>; 4] = Default::default();
    for partial @ Partial { specifier, name, .. } in partials {
        let lanes = local(&format!("{name}lanes"));
        let own = format!("{lanes}[{lane}]");
        whole.push(Line::Declare(format!("{specifier} {lanes}[{LANES}];")));
        loads.push(Line::Plain(format!("{name} = {own};")));
        stores.push(Line::Plain(format!("{own} = {name};")));
        ends.push(partial.fold(partial.total, &own));
    }
    let advance = if step == 1 { format!("{counter}++") } else { format!("{counter} += {step}") };
    let across = format!(
        "for ({int} {lane} = 0, {counter} = {next}; {lane} < {LANES}; {lane}++, {advance})"
    );
    let across = Line::Block(across, [loads, body.clone(), stores.clone()].concat());
    let fits = |lanes: i128| {
        format!("{} <= {last}", printer.index(&Index::variable(&next).offset((lanes - 1) * step)))
    };
    let groups = format!("for (; {}; {next} += {})", fits(LANES), LANES * step);
    whole.push(each_lane(stores));
    whole.push(Line::Block(groups, annotation.into_iter().chain([across]).collect()));
    whole.push(each_lane(ends));
    let restart = |one: &Partial| Line::Plain(format!("{} = {};", one.name, one.start(one.total)));
    whole.extend(partials.iter().map(restart));
    let rest = format!("for ({int} {counter} = {next}; {counter} <= {last}; {advance})");
    let start = Line::Declare(format!("{int} {next} = {};", printer.index(&header.first)));
    on_its_own(
        partials,
        vec![start, Line::If(fits(2 * LANES), whole, Vec::new()), Line::Block(rest, body)],
    )
}
