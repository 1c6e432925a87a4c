//! Generated loops as a compiler has them before it vectorizes: constants folded, and short loops
//! written out.

use crate::ir::dialect::{Dialect, Vectorizer};
use crate::loops::{Atom, Code, Gang, Index, Kind, Loop, Name, Op, Stmt, Test, Value};
use crate::model::scop::{Scop, StatementId};
use crate::plan::LoopKind;
use crate::target::thresholds::LARGEST_FOLDED_MACRO;

/// Compilers write out a loop if all its copies have at most this many operations.
const MOST_OPERATIONS: usize = 400;
/// A loop of this length that stores to neighbouring elements becomes vector code instead.
const SHORTEST_VECTOR: i128 = 8;

pub enum Item {
    Loop(Box<Loop>, Vec<Item>),
    If(Vec<Test>, Vec<Item>),
    Leaf(Option<StatementId>, Vec<Code>),
}

impl Item {
    pub fn body(&self) -> &[Item] {
        match self {
            Item::Loop(_, body) | Item::If(_, body) => body,
            Item::Leaf(..) => &[],
        }
    }

    /// Whether it, or an item inside it, passes the test.
    pub fn any(&self, test: &mut impl FnMut(&Item) -> bool) -> bool {
        test(self) || self.body().iter().any(|inner| inner.any(test))
    }

    /// Shows `visit` every value inside it.
    pub fn each_value(&self, visit: &mut impl FnMut(&Value)) {
        fn walk(value: &Value, visit: &mut impl FnMut(&Value)) {
            visit(value);
            value.operands.iter().for_each(|operand| walk(operand, visit));
        }
        if let Item::Leaf(_, code) = self {
            code.iter().flat_map(Code::values).for_each(|value| walk(value, visit));
        }
        self.body().iter().for_each(|inner| inner.each_value(visit));
    }
}

pub fn has_loop(items: &[Item]) -> bool {
    items.iter().any(|item| item.any(&mut |it| matches!(it, Item::Loop(..))))
}

pub struct Unroller<'a> {
    pub dialect: &'a Dialect,
    /// What some names stand for, the innermost last.
    pub known: Vec<(Name, Index)>,
    /// Whether even short loops stay.
    pub keeps_loops: bool,
    pub path: Path,
}

/// Which of a gang's code is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Path {
    /// That which runs where all lanes pass the tests of the counters.
    Usual,
    /// None, until such a test divides the lanes.
    ToBorder,
    Divided,
}

impl<'a> Unroller<'a> {
    /// For loops in which the parameters have these `names`.
    pub fn new(scop: &'a Scop, names: &[Name]) -> Unroller<'a> {
        let known = names.iter().zip(&scop.parameters).filter_map(|(name, it)| {
            let value = it.known_value.filter(|it| (1..=LARGEST_FOLDED_MACRO).contains(it))?;
            Some((name.clone(), Index::number(value.into())))
        });
        Unroller {
            dialect: &scop.region.dialect,
            known: known.collect(),
            keeps_loops: false,
            path: Path::Usual,
        }
    }

    pub fn items(&mut self, body: &[Stmt]) -> Vec<Item> {
        body.iter().flat_map(|stmt| self.statement(stmt)).collect()
    }

    fn with(&mut self, known: Vec<(Name, Index)>, body: &[Stmt]) -> Vec<Item> {
        let outer = self.known.len();
        self.known.extend(known);
        let items = self.items(body);
        self.known.truncate(outer);
        items
    }

    fn statement(&mut self, Stmt { kind, body, .. }: &Stmt) -> Vec<Item> {
        match kind {
            Kind::For(header) if !header.gangs.is_empty() => self.in_gangs(header, body),
            Kind::For(header) => self.repeated(header, body),
            Kind::When(test) if test.op != Op::Likely => match self.path {
                Path::Usual => Vec::new(),
                _ => self.along(Path::Divided, |it| it.items(body)),
            },
            Kind::Leaf(..) if self.path == Path::ToBorder => Vec::new(),
            Kind::If(tests) => match self.tests(tests) {
                None => Vec::new(),
                Some(open) if open.is_empty() => self.items(body),
                Some(open) => vec![Item::If(open, self.items(body))],
            },
            Kind::Dialects => self.items(&body[..1]),
            Kind::Subscripts(named) => {
                let named = named.iter().map(|(name, it)| (name.clone(), self.index(it))).collect();
                self.with(named, body)
            }
            Kind::Leaf(id, code) => {
                let mut code = usual(code, self.path == Path::Divided);
                code.iter_mut().for_each(|it| it.rewrite(&mut |value| self.value(value)));
                vec![Item::Leaf(*id, code)]
            }
            _ => self.items(body),
        }
    }

    /// A loop for each gang, whose header has only that one, and the scalar loop for the rest.
    fn in_gangs(&mut self, header: &Loop, body: &[Stmt]) -> Vec<Item> {
        let step = header.step.as_number().unwrap_or(1);
        let sign = if header.counts_down { -1 } else { 1 };
        let trips = header.last.clone().plus(-1, &header.first).scaled(sign).floor(step).offset(1);
        let (mut own, mut items) =
            (Loop { gangs: Vec::new(), independence: None, ..header.clone() }, Vec::new());
        for gang in &header.gangs {
            let mut last = header.last.clone().offset(-sign * step * (gang.width - 1));
            let is_long = vec![Test::Ordered(header.first.clone(), last.clone())];
            if gang.overlaps {
                last = Atom::Select(is_long.clone(), header.last.clone(), last).into();
            }
            let (step, kind) = (header.step.scaled(gang.width), LoopKind::Gang(Vec::new()));
            let gangs = vec![Gang { body: Vec::new(), registers: Vec::new(), ..*gang }];
            let in_gangs = Loop { last, step, kind, gangs, ..own.clone() };
            items.extend(self.repeated(&in_gangs, &gang.body));
            items.extend(self.at_borders(&in_gangs, &gang.body));
            own.first = header.first.clone().plus(
                sign * header.step.as_number().unwrap_or(1) * gang.width,
                &trips.floor(gang.width),
            );
            if gang.overlaps {
                own.first = Atom::Select(is_long, header.last.clone().offset(1), own.first).into();
            }
        }
        items.extend(self.repeated(&own, body));
        items
    }

    /// What a run of gangs costs more for those that a test of the counter divides. That is
    /// usually one at each end, for half of a window's positions, so one whole gang stands for both.
    fn at_borders(&mut self, header: &Loop, body: &[Stmt]) -> Vec<Item> {
        let divides = |it: &Stmt| matches!(&it.kind, Kind::When(test) if test.op != Op::Likely);
        if !body.iter().any(|it| it.any(&divides)) {
            return Vec::new();
        }
        let ends = vec![header.first.clone(), header.last.clone()];
        let Some(last) = Index::extreme(ends, header.counts_down) else { return Vec::new() };
        self.along(Path::ToBorder, |it| it.repeated(&Loop { last, ..header.clone() }, body))
    }

    fn along(&mut self, path: Path, read: impl FnOnce(&mut Self) -> Vec<Item>) -> Vec<Item> {
        let outer = std::mem::replace(&mut self.path, path);
        let items = read(self);
        self.path = outer;
        items
    }

    fn repeated(&mut self, header: &Loop, body: &[Stmt]) -> Vec<Item> {
        let [first, last] = [&header.first, &header.last].map(|it| self.index(it));
        let header = Loop { first, last, ..header.clone() };
        let counter = &header.counter;
        let rolled = self.with(vec![(counter.clone(), Index::variable(counter))], body);
        match self.copies(&header, &rolled) {
            None => vec![Item::Loop(Box::new(header), rolled)],
            Some(values) => (values.into_iter())
                .flat_map(|value| self.with(vec![(counter.clone(), value)], body))
                .collect(),
        }
    }

    /// The values of the counter, if the compiler writes the loop out.
    fn copies(&self, header: &Loop, body: &[Item]) -> Option<Vec<Index>> {
        let step = header.step.as_number()? * if header.counts_down { -1 } else { 1 };
        let trips = header.last.clone().plus(-1, &header.first).as_number()? / step + 1;
        let most = match self.dialect.vectorizer {
            Vectorizer::Full => self.dialect.most_peeled.min(32).into(),
            _ => 2,
        };
        (trips < most.max(3)
            && !header.kind.is_threaded()
            && !self.keeps_loops
            && header.gangs.is_empty()
            && header.unrolling.is_none()
            && !has_loop(body))
        .then_some(())?;
        let (mut size, mut stores_along) = (0, false);
        let is_along = |it: &Value| {
            let last = it.address().and_then(|it| it.coordinates.last());
            last.is_some_and(|it| it.mentions(&header.counter))
        };
        for item in body {
            item.each_value(&mut |value| {
                size += usize::from(!value.operands.is_empty() || value.is_in_array());
                stores_along |= value.target().is_some_and(is_along);
            });
        }
        let is_vector = stores_along && trips >= SHORTEST_VECTOR;
        (size * trips.max(0) as usize <= MOST_OPERATIONS && !is_vector)
            .then(|| (0..trips).map(|at| header.first.clone().offset(at * step)).collect())
    }

    fn value(&self, value: &mut Value) {
        match &mut value.op {
            Op::Element(address) | Op::Vector(address, _) => {
                address.coordinates.iter_mut().for_each(|it| *it = self.index(it));
            }
            Op::Index(index) => *index = self.index(index),
            _ => {}
        }
    }

    pub fn index(&self, index: &Index) -> Index {
        index.map(&mut |atom| {
            let extreme = |a, b, is_max| Index::extreme(vec![self.index(a), self.index(b)], is_max);
            match atom {
                Atom::Variable(name) => {
                    self.known.iter().rfind(|it| it.0 == *name).map(|it| it.1.clone())
                }
                Atom::Product(a, b) => Some(self.index(a).times(&self.index(b))),
                Atom::Quotient(a, by) | Atom::Floor(a, by) => Some(self.index(a).floor(*by)),
                Atom::Remainder(a, by) => Some(self.index(a).remainder(*by)),
                Atom::Min(a, b) => extreme(a, b, false),
                Atom::Max(a, b) => extreme(a, b, true),
                Atom::Select(tests, a, b) => Some(match self.tests(tests) {
                    None => self.index(b),
                    Some(open) if open.is_empty() => self.index(a),
                    Some(open) => Atom::Select(open, self.index(a), self.index(b)).into(),
                }),
                Atom::Data { .. } => None,
            }
        })
    }

    /// The tests that are still open, or `None` if one fails.
    fn tests(&self, tests: &[Test]) -> Option<Vec<Test>> {
        let mut open = Vec::new();
        for test in tests {
            let (index, is_equation) = match test {
                Test::NonNegative(it) => (self.index(it), false),
                Test::Zero(it) => (self.index(it), true),
                Test::Ordered(a, b) => (self.index(b).plus(-1, &self.index(a)), false),
                Test::AnyOf(lists) => {
                    let lists: Vec<_> = lists.iter().filter_map(|it| self.tests(it)).collect();
                    lists.first()?;
                    open.extend((!lists.iter().any(Vec::is_empty)).then_some(Test::AnyOf(lists)));
                    continue;
                }
            };
            match index.as_number() {
                Some(value) => (value == 0 || value > 0 && !is_equation).then_some(())?,
                None if is_equation => open.push(Test::Zero(index)),
                None => open.push(Test::NonNegative(index)),
            }
        }
        Some(open)
    }
}

/// The code without the unlikely sides of its tests. In a gang that `is_divided`, the tests of
/// whether all lanes run take those instead.
fn usual(body: &[Code], is_divided: bool) -> Vec<Code> {
    let usual = |body: &[Code]| usual(body, is_divided);
    let one = |code: &Code| match code {
        Code::If(test, yes, no) if test.op == Op::Likely => {
            let is_on_data = test.any(&|it| it.vector().is_some());
            let side = if is_divided && !is_on_data && !no.is_empty() { no } else { yes };
            [vec![Code::Evaluate(test.clone())], usual(side)].concat()
        }
        Code::If(test, yes, no) => vec![Code::If(test.clone(), usual(yes), usual(no))],
        Code::While { test, step, body } => {
            vec![Code::While { test: test.clone(), step: step.clone(), body: usual(body) }]
        }
        _ => vec![code.clone()],
    };
    body.iter().flat_map(one).collect()
}
