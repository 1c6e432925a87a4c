//! Counters of the target's own width, where its pointers have fewer than 64 bits.
//!
//! Every integer that the loops compute, and each partial sum and product in it, is bounded from the
//! ranges of the parameters. Where the model leaves a parameter open, a test bounds it by the greatest
//! power of two with which everything fits. If that would be too small, the loops keep 64 bits.

use super::lines::Line;
use super::printer::Printer;
use crate::loops::{self, Atom, Index, Kind, Loops, Name, Placement, Stmt, Storage, Test, Value};
use crate::model::scop::ArrayId;
use polyloom_isl::Result;
use std::collections::BTreeMap;

type Range = (i128, i128);

/// The parameters of narrow loops.
pub struct Narrow {
    /// The name of each in the loops, by its name in the tests before them.
    pub names: BTreeMap<Name, Name>,
    /// The parameters that must lie within this magnitude.
    tested: (Vec<Name>, i128),
}

impl Narrow {
    /// Without `may_test`, only what the model knows bounds the parameters.
    pub fn of(printer: &Printer, loops: &Loops, may_test: bool) -> Result<Option<Narrow>> {
        let Some(bits) = printer.scop.region.dialect.narrow_bits else { return Ok(None) };
        let (context, all) = (loops::context(loops.plan), &printer.indexer.parameters);
        if loops.plan.root.has_threads() || loops.notes_errors {
            return Ok(None);
        }
        let mut known = Vec::new();
        for at in 0..all.len() {
            let values = printer.scop.space.parameter(at).to_piecewise().intersect_params(&context);
            let [least, most] = [values.min_value(), values.max_value()].map(|it| it.integer());
            known
                .push((least?.map_or(-i128::MAX, i128::from), most?.map_or(i128::MAX, i128::from)));
        }
        // Half the bits leave room for the product of two sizes.
        for cap in (bits / 2 - 1..bits - 1).rev().map(|it| 1i128 << it) {
            let capped = known.iter().map(|it| (it.0.max(-cap), it.1.min(cap)));
            let mut ranges = Ranges {
                most: (1 << (bits - 1)) - 1,
                storages: &loops.storages,
                printer,
                of: all.iter().cloned().zip(capped).collect(),
            };
            let is_open = |it: &(&Name, &Range)| it.1.0 < -cap || it.1.1 > cap;
            let open: Vec<Name> =
                all.iter().zip(&known).filter(is_open).map(|it| it.0.clone()).collect();
            if ranges.statements(&loops.body).is_some() && (may_test || open.is_empty()) {
                let own = |name: &Name| printer.indexer.names.fresh(name.trim_end_matches('_'));
                let names = all.iter().map(|it| (it.clone(), own(it))).collect();
                return Ok(Some(Narrow { names, tested: (open, cap) }));
            }
        }
        Ok(None)
    }

    /// The tests of the parameters that the `body` uses.
    pub fn conditions(&self, body: &[Line]) -> Vec<String> {
        let (open, cap) = &self.tested;
        let used = open.iter().filter(|it| super::lines::mentions(body, &self.names[*it]));
        used.map(|it| format!("{it} >= -{cap} && {it} <= {cap}")).collect()
    }

    /// The `body` after the parameters that it uses.
    pub fn around(&self, printer: &Printer, body: Vec<Line>) -> Vec<Line> {
        let used = self.names.iter().filter(|it| super::lines::mentions(&body, it.1));
        let int = printer.int();
        let copies = used.map(|(wide, own)| printer.constant(own, format!("({int}){wide}")));
        Line::scoped([copies.collect(), body].concat())
    }
}

/// Each step gives `None` where something may not fit.
struct Ranges<'a> {
    most: i128,
    storages: &'a [Storage],
    printer: &'a Printer<'a>,
    of: BTreeMap<Name, Range>,
}

impl Ranges<'_> {
    fn fitting(&self, range: Range) -> Option<Range> {
        (-self.most <= range.0 && range.1 <= self.most).then_some(range)
    }

    fn statements(&mut self, body: &[Stmt]) -> Option<()> {
        body.iter().try_for_each(|it| self.statement(it))
    }

    fn statement(&mut self, Stmt { kind, body, .. }: &Stmt) -> Option<()> {
        match kind {
            Kind::For(header) => {
                let [first, last, step] = [&header.first, &header.last, &header.step];
                let (first, last, step) =
                    (self.index(first)?, self.index(last)?, self.index(step)?);
                let own = if header.counts_down { (last.0, first.1) } else { (first.0, last.1) };
                // The counter takes one more step, and the bound may be printed one further.
                self.fitting((own.0 - step.1, own.1 + step.1))?;
                self.fitting((last.0 - 1, last.1 + 1))?;
                (header.gangs.is_empty() && header.partials.is_empty()).then_some(())?;
                self.of.insert(header.counter.clone(), (own.0.min(own.1), own.1.max(own.0)));
            }
            Kind::If(tests) => tests.iter().try_for_each(|it| self.test(it))?,
            Kind::Subscripts(all) => {
                for (name, index) in all {
                    self.of.insert(name.clone(), self.index(index)?);
                }
            }
            Kind::Calls(all) => all.iter().try_for_each(|it| self.value(&it.1))?,
            Kind::Transfer(transfer) => {
                if let Some(block) = &transfer.block {
                    block
                        .indices()
                        .chain(&block.lengths())
                        .try_for_each(|it| self.index(it).map(drop))?;
                    self.cell(&self.storages[block.storage.0], &block.cell)?;
                    self.home(block.array, &block.first)?;
                }
            }
            Kind::Leaf(_, code) => {
                code.iter().flat_map(|it| it.values()).try_for_each(|it| self.value(it))?
            }
            _ => {}
        }
        self.statements(body)
    }

    fn value(&self, value: &Value) -> Option<()> {
        value.indices().iter().try_for_each(|it| self.index(it).map(drop))?;
        if let Some(address) = value.address() {
            let coordinates = &address.coordinates;
            match address.storage.map(|id| &self.storages[id.0]) {
                Some(Storage { placement: Placement::Heap { .. }, .. }) => return None,
                Some(storage) => self.cell(storage, coordinates)?,
                None => self.home(address.array, coordinates)?,
            }
        }
        value.operands.iter().try_for_each(|it| self.value(it))
    }

    /// An offset in a tile is small, but it is printed as a sum of large terms.
    fn cell(&self, storage: &Storage, coordinates: &[Index]) -> Option<()> {
        let terms = coordinates.iter().zip(storage.strides());
        self.index(
            &terms.fold(Index::default(), |sum, (at, stride)| sum.plus(1, &at.times(&stride))),
        )
        .map(drop)
    }

    fn home(&self, array: ArrayId, coordinates: &[Index]) -> Option<()> {
        let mut coordinates = coordinates.iter();
        for strides in self.printer.scop.array(array).home.as_ref()?.brackets() {
            self.index(&self.printer.offset(strides, coordinates.by_ref()))?;
        }
        Some(())
    }

    fn test(&self, test: &Test) -> Option<()> {
        match test {
            Test::NonNegative(it) | Test::Zero(it) => self.index(it).map(drop),
            Test::Ordered(a, b) => self.index(a).and(self.index(b)).map(drop),
            Test::AnyOf(lists) => lists.iter().flatten().try_for_each(|it| self.test(it)),
        }
    }

    /// The terms may be added in any order, and on either side of a comparison.
    fn index(&self, index: &Index) -> Option<Range> {
        let (mut sum, mut magnitude) = ((index.constant, index.constant), index.constant.abs());
        for (atom, factor) in &index.terms {
            let term = product(self.atom(atom)?, (*factor, *factor));
            sum = (sum.0 + term.0, sum.1 + term.1);
            magnitude += term.0.abs().max(term.1.abs()).max(factor.abs());
        }
        (magnitude <= self.most).then_some(sum)
    }

    fn atom(&self, atom: &Atom) -> Option<Range> {
        let both = |a, b| self.index(a).zip(self.index(b));
        self.fitting(match atom {
            Atom::Variable(name) => *self.of.get(name)?,
            Atom::Product(a, b) => both(a, b).map(|(a, b)| product(a, b))?,
            Atom::Quotient(a, by) | Atom::Floor(a, by) => {
                let (a, _) = (self.index(a)?, self.fitting((*by, *by))?);
                (a.0.div_euclid(*by), a.1.div_euclid(*by) + 1)
            }
            Atom::Remainder(a, by) => self.index(a).map(|_| (0, *by))?,
            Atom::Min(a, b) => both(a, b).map(|(a, b)| (a.0.min(b.0), a.1.min(b.1)))?,
            Atom::Max(a, b) => both(a, b).map(|(a, b)| (a.0.max(b.0), a.1.max(b.1)))?,
            Atom::Select(tests, a, b) => {
                tests.iter().try_for_each(|it| self.test(it))?;
                both(a, b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)))?
            }
            // It keeps its own type, or is added in 64 bits.
            Atom::Data { .. } => (0, 0),
        })
    }
}

fn product(a: Range, b: Range) -> Range {
    let all = [a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1];
    (all.into_iter().fold(all[0], i128::min), all.into_iter().fold(all[0], i128::max))
}
