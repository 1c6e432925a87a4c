//! Loops with all that does not depend on the sizes worked out, so that a price takes microseconds.

use super::Role;
use super::dataflow::{self, Dataflow};
use super::numeric::{self, Condition, Numeric};
use super::pace::{Compiler, Pace};
use super::unroll::{self, Item};
use crate::diag::Span;
use crate::loops::{Atom, Index, Indexer, Loop, Name, Storage, Test, Value};
use crate::target::prices::Term;
use itertools::Itertools;
use polyloom_isl::Result;
use std::collections::BTreeSet;

/// Larger divisors are the sides of tiles, whose bounds change slowly.
const LONGEST_PERIOD: i128 = 16;

/// A loop, or the region as a loop of one iteration.
pub struct Nest {
    /// Its number in preorder.
    pub id: usize,
    /// The gangs of a loop and its scalar rest share one.
    pub counter: Name,
    pub is_gang: bool,
    pub first: Numeric,
    /// From the first value of the counter to the last, in the direction of the loop.
    pub length: Numeric,
    /// Negative if it counts down.
    pub step: Numeric,
    pub sharing: Option<Sharing>,
    /// Whether its counter decides how much is done inside it.
    pub is_uneven: bool,
    /// After so many iterations its tests of remainders repeat.
    pub period: f64,
    /// The most uneven loops on any path down from it, itself included.
    pub uneven_levels: usize,
    pub pace: Pace,
    pub parts: Vec<Part>,
    /// What its own statements touch.
    pub streams: Vec<Stream>,
}

pub enum Part {
    Nest(Box<Nest>),
    /// With the operations that the test takes in each iteration.
    If(Condition, f64, Vec<Part>),
    /// By its place in [`Pace::leaves`].
    Leaf(usize),
}

/// How a loop's iterations go to threads.
#[derive(Default)]
pub struct Sharing {
    /// Threads start where each of these products reaches its minimum.
    pub thresholds: Vec<(Vec<Numeric>, f64)>,
    /// Whether a thread takes another iteration whenever it is free.
    pub is_dynamic: bool,
    /// Whether the iterations of the next loop are shared out too.
    pub is_collapsed: bool,
}

/// The accesses to one array that differ only by constants.
pub struct Stream {
    pub layout: usize,
    pub coordinates: Vec<Coordinate>,
    pub is_written: bool,
}

pub struct Coordinate {
    /// Of the first of the accesses, without any wrapping around.
    pub value: Numeric,
    /// How many values the accesses span, and how many there are before it wraps around.
    pub spread: f64,
    pub period: f64,
    /// Whether it runs on past the end of its row.
    pub spans_rows: bool,
}

impl Nest {
    /// The loops directly inside it.
    pub fn children(&self) -> Vec<&Nest> {
        fn add<'a>(parts: &'a [Part], found: &mut Vec<&'a Nest>) {
            for part in parts {
                match part {
                    Part::Nest(nest) => found.push(nest),
                    Part::If(.., body) => add(body, found),
                    Part::Leaf(_) => {}
                }
            }
        }
        let mut found = Vec::new();
        add(&self.parts, &mut found);
        found
    }

    pub fn trips(&self, point: &[f64]) -> f64 {
        ((self.length.at(point) / self.step.at(point).abs()).floor() + 1.0).max(0.0)
    }

    /// The counter in the iteration of this number.
    pub fn counter(&self, point: &[f64], iteration: f64) -> f64 {
        self.first.at(point) + iteration * self.step.at(point)
    }
}

pub struct Builder<'a> {
    pub indexer: &'a Indexer<'a>,
    pub storages: &'a [Storage],
    pub compiler: Compiler<'a>,
    /// The loops of the text that the user's pragmas share out, if those apply.
    pub shared: Vec<Span>,
    /// Those that load their bounds or pointers again after each store.
    pub reloading: BTreeSet<Span>,
    /// The coordinates of the point.
    pub names: Vec<Name>,
    pub count: usize,
    /// The lanes of the gang around the current loop.
    pub width: usize,
    pub has_threads: bool,
}

impl Builder<'_> {
    /// The iterations of the user's innermost loop that a test passes over for each one that the
    /// generated loop takes, as under `if (x % 2)`.
    fn skipped(&self, header: &Loop, leaves: &[&Item]) -> i128 {
        let stride = |leaf: &&Item| {
            let Item::Leaf(Some(id), _) = leaf else { return None };
            let loops = &self.indexer.scop.statement(*id).loops;
            let depth = self.names.len().checked_sub(self.indexer.parameters.len() + 1)?;
            loops.last().filter(|_| loops.len() == depth + 1).map(|it| it.stride.max(1))
        };
        let stride =
            leaves.iter().find_map(stride).filter(|_| self.compiler.role == Role::Original);
        stride.zip(header.step.as_number()).map_or(0, |(own, step)| (step.abs() / own - 1).max(0))
    }

    pub fn nest(
        &mut self,
        header: Option<&Loop>,
        body: &[Item],
        is_threaded: bool,
    ) -> Result<Nest> {
        let id = self.count;
        self.count += 1;
        let sign = if header.is_some_and(|it| it.counts_down) { -1 } else { 1 };
        let [first, length, step] = header.map_or([0, 0, 1].map(Index::number), |it| {
            [
                it.first.clone(),
                it.last.clone().plus(-1, &it.first).scaled(sign),
                it.step.scaled(sign),
            ]
        });
        let bounds = numeric::operations(&first, None) + numeric::operations(&length, None);
        let [first, length, step] = [first, length, step].map(|it| Numeric::new(&it, &self.names));
        let sharing = match header.filter(|_| !is_threaded) {
            Some(header) => self.sharing(header, body)?,
            None => None,
        };
        self.has_threads |= sharing.is_some();
        let counter = header.map_or("".into(), |it| it.counter.clone());
        self.names.push(counter.clone());
        let outer_width = self.width;
        self.width *= header.and_then(|it| it.gangs.first()).map_or(1, |it| it.width as usize);
        let mut leaves = Vec::new();
        let parts = self.parts(body, is_threaded || sharing.is_some(), &mut leaves)?;
        let streams = self.streams(&leaves);
        self.names.pop();
        let moves = |outer: &&str| header.is_some_and(|it| it.first.mentions(outer));
        let outer = self.names.last().map(|it| &**it).filter(|it| !it.is_empty() && !moves(it));
        let flow = Dataflow::of(&self.indexer.scop.region, self.storages, header, body);
        let skipped = header.map_or(0, |it| self.skipped(it, &leaves));
        let is_reloading = |leaf: &&Item| {
            let Item::Leaf(Some(id), _) = leaf else { return false };
            let innermost = self.indexer.scop.statement(*id).loops.last();
            innermost.is_some_and(|it| self.reloading.contains(&it.span))
        };
        let may_have_vectors =
            !unroll::has_loop(body) && skipped == 0 && !leaves.iter().any(is_reloading);
        let mut pace = self.compiler.pace(header, &flow, leaves.len(), may_have_vectors, outer);
        if let Some(first) = pace.leaves.first_mut() {
            first.counts[0][Term::Iteration] += skipped as f64;
            first.counts[0][Term::Branch] += skipped as f64;
        }
        pace.before[Term::Index] += bounds;
        for (leaf, item) in pace.leaves.iter_mut().zip(leaves) {
            let mut lanes = self.width;
            item.each_value(&mut |value| lanes = lanes.max(dataflow::lanes(value)));
            leaf.instances =
                if matches!(item, Item::Leaf(Some(_), _)) { lanes as f64 } else { 0.0 };
        }
        self.width = outer_width;
        let mut period = 1;
        for item in body {
            item.any(&mut |it| {
                period = divisors(&counter, it).into_iter().fold(period, lcm_if_short);
                false
            });
        }
        let is_uneven = body.iter().any(|item| item.any(&mut |it| decides(&counter, it)));
        let mut nest = Nest {
            id,
            counter,
            is_gang: header.is_some_and(|it| !it.gangs.is_empty()),
            first,
            length,
            step,
            sharing,
            is_uneven,
            period: period as f64,
            uneven_levels: 0,
            pace,
            parts,
            streams,
        };
        let below = nest.children().iter().map(|it| it.uneven_levels).max().unwrap_or(0);
        nest.uneven_levels = below + usize::from(is_uneven);
        Ok(nest)
    }

    fn parts<'i>(
        &mut self,
        items: &'i [Item],
        is_threaded: bool,
        leaves: &mut Vec<&'i Item>,
    ) -> Result<Vec<Part>> {
        let part = |item: &'i Item| {
            Ok(match item {
                Item::Loop(header, body) => {
                    Part::Nest(Box::new(self.nest(Some(header), body, is_threaded)?))
                }
                Item::If(tests, body) => {
                    let counter = self.names.last().map(|it| &**it);
                    let operations = numeric::test_operations(tests, counter).max(0.5);
                    let test = Condition::new(tests, &self.names);
                    Part::If(test, operations, self.parts(body, is_threaded, leaves)?)
                }
                Item::Leaf(..) => {
                    leaves.push(item);
                    Part::Leaf(leaves.len() - 1)
                }
            })
        };
        items.iter().map(part).collect()
    }

    fn sharing(&self, header: &Loop, body: &[Item]) -> Result<Option<Sharing>> {
        let is_outside = |span: Span, item: &Item| matches!(item, Item::Leaf(Some(id), _) if !span.contains(self.indexer.scop.statement(*id).span));
        let is_inside =
            |&span: &Span| !body.iter().any(|it| it.any(&mut |it| is_outside(span, it)));
        let mut sharing = Sharing { is_collapsed: header.shared_levels > 1, ..Sharing::default() };
        let Some(threads) = header.kind.threads() else {
            return Ok(self.shared.iter().any(is_inside).then_some(sharing));
        };
        let overall = threads.overall.iter().map(|it| (&it.factors, it.minimum));
        for (factors, minimum) in overall.chain([(&threads.work, threads.minimum_work)]) {
            let each = |it| Ok(Numeric::new(&self.indexer.value(it)?, &self.names));
            sharing
                .thresholds
                .push((factors.iter().map(each).collect::<Result<_>>()?, minimum as f64));
        }
        Ok(Some(Sharing { is_dynamic: threads.uneven, ..sharing }))
    }

    fn streams(&self, leaves: &[&Item]) -> Vec<Stream> {
        let mut references = Vec::new();
        let mut note = |value: &Value| references.extend(self.reference(value));
        leaves.iter().for_each(|leaf| leaf.each_value(&mut note));
        let shape = |it: &&Reference| {
            (it.layout, it.coordinates.iter().map(|it| it.0.terms.clone()).collect_vec())
        };
        let mut groups = references.iter().into_group_map_by(shape);
        let groups = references.iter().filter_map(|it| groups.remove(&shape(&it)));
        groups.map(|it| self.stream(&it)).collect()
    }

    /// The element of an array that a value is, or that it assigns to.
    fn reference(&self, value: &Value) -> Option<Reference> {
        let element = Some(value.target().unwrap_or(value)).filter(|it| it.is_in_array())?;
        let address = element.address()?;
        Some(Reference {
            layout: self.compiler.layouts.lines_of(dataflow::object(element)?)?,
            coordinates: address.coordinates.iter().map(|it| unwrapped(it, element)).collect(),
            lanes: dataflow::lanes(element).max(1) as f64,
            spans_rows: address.spans_rows,
            is_written: value.target().is_some(),
        })
    }

    fn stream(&self, group: &[&Reference]) -> Stream {
        let Reference { layout, coordinates, lanes, spans_rows, .. } = group[0];
        let coordinate = |(at, (index, period)): (usize, &(Index, f64))| {
            let offsets = group.iter().map(|it| it.coordinates[at].0.constant);
            let (least, most) = offsets.minmax().into_option().unwrap_or_default();
            let is_last = at + 1 == coordinates.len();
            Coordinate {
                value: Numeric::new(&Index { constant: least, ..index.clone() }, &self.names),
                spread: (most - least) as f64 + if is_last { *lanes } else { 1.0 },
                period: *period,
                spans_rows: is_last && *spans_rows,
            }
        };
        let coordinates = coordinates.iter().enumerate().map(coordinate).collect();
        Stream { layout: *layout, coordinates, is_written: group.iter().any(|it| it.is_written) }
    }
}

struct Reference {
    layout: usize,
    /// Each with its period.
    coordinates: Vec<(Index, f64)>,
    lanes: f64,
    spans_rows: bool,
    is_written: bool,
}

/// Whether `counter` stands in the item's test, or changes how often it repeats.
fn decides(counter: &str, item: &Item) -> bool {
    match item {
        Item::Loop(header, _) => header.first.mentions(counter) || header.last.mentions(counter),
        Item::If(tests, _) => tests.iter().any(|it: &Test| it.mentions(counter)),
        Item::Leaf(..) => false,
    }
}

/// Those that the counter is divided by in the item's test or bounds.
fn divisors(counter: &str, item: &Item) -> Vec<i128> {
    fn of_index(counter: &str, index: &Index) -> Vec<i128> {
        let atoms = index.terms.iter().map(|it| &it.0).filter(|it| it.mentions(counter));
        let each = atoms.map(|atom| match atom {
            Atom::Quotient(_, by) | Atom::Floor(_, by) | Atom::Remainder(_, by) => vec![*by],
            Atom::Min(a, b) | Atom::Max(a, b) => {
                [of_index(counter, a), of_index(counter, b)].concat()
            }
            _ => Vec::new(),
        });
        each.concat()
    }
    fn of_test(counter: &str, test: &Test) -> Vec<i128> {
        match test {
            Test::NonNegative(it) | Test::Zero(it) | Test::Ordered(it, _) => of_index(counter, it),
            Test::AnyOf(lists) => lists.iter().flatten().map(|it| of_test(counter, it)).concat(),
        }
    }
    match item {
        // A loop from one rounded value to another may run only now and then.
        Item::Loop(header, _) if !of_index(counter, &header.first).is_empty() => {
            of_index(counter, &header.last)
        }
        Item::If(tests, _) => tests.iter().map(|it| of_test(counter, it)).concat(),
        _ => Vec::new(),
    }
}

fn lcm_if_short(period: i128, divisor: i128) -> i128 {
    Some(num_integer::lcm(period, divisor)).filter(|it| *it <= LONGEST_PERIOD).unwrap_or(period)
}

/// A coordinate of `access` as if it never wrapped around, and the period with which it does. Data
/// in it is taken to move as the subscripts that it is read at do.
fn unwrapped(coordinate: &Index, access: &Value) -> (Index, f64) {
    fn subscripts(value: &Value) -> Index {
        let all = value.indices().iter().cloned().chain(value.operands.iter().map(subscripts));
        all.fold(Index::default(), |sum, it| sum.plus(1, &it))
    }
    if let [(Atom::Remainder(dividend, period), 1)] = &coordinate.terms[..] {
        return (dividend.clone(), *period as f64);
    }
    let moving = coordinate.map(&mut |atom| match atom {
        Atom::Data { operand, .. } => access.operands.get(*operand).map(subscripts),
        _ => None,
    });
    (moving, f64::INFINITY)
}
