//! Rings without a division in the inner loops, for processors that divide slowly or not at all.
//!
//! ```c
//! for (y = 0; y < h; y++)                      char *rows[3] = {ring + 2 * w, ring, ring + w};
//!   for (x = 0; x < w; x++)                    for (y = 0; y < h; y++) {
//!     for (k = -1; k <= 1; k++)          →       for (x …) for (k …) sum += rows[k + 1][x];
//!       sum += ring[(y + k) % 3 * w + x];        /* each pointer moves up, and the first goes last */
//!                                              }
//! ```
//!
//! A ring of single elements keeps the remainder of its counter in a variable instead.

use super::lines::Line;
use super::printer::{Printer, term};
use crate::loops::{Atom, Index, Kind, Loop, Name, Stmt, Storage, StorageId, Value};
use polyloom_isl::Result;
use std::cell::RefCell;

/// More pointers take longer to rotate than to compute.
const MOST_POINTERS: i128 = 24;

/// The rings that rotate in the loops around the current place.
#[derive(Default)]
pub struct Rings(RefCell<Vec<Ring>>);

struct Ring {
    storage: StorageId,
    coordinate: usize,
    modulus: i128,
    counter: Name,
    /// The dividends that it serves, each with the multiple of the modulus that brings it near the others.
    dividends: Vec<(Index, i128)>,
    /// The least by which one of those exceeds the counter, and how many numbers lie from that to the most.
    least: Index,
    length: i128,
    /// Of the table of pointers, or of the remainder of `counter + least`.
    name: Name,
    has_pointers: bool,
}

/// What a loop gets before it, and at the end of its body.
#[derive(Default)]
pub struct Rotation {
    pub before: Vec<Line>,
    pub after_each: Vec<Line>,
    outer: usize,
}

impl Rings {
    /// Starts the rings that move with this loop. They end with [`Rings::leave`].
    pub fn enter(
        &self,
        printer: &Printer,
        storages: &[Storage],
        header: &Loop,
        body: &[Stmt],
    ) -> Result<Rotation> {
        let mut rotation = Rotation { outer: self.0.borrow().len(), ..Rotation::default() };
        let is_plain =
            header.step.as_number() == Some(1) && !header.counts_down && !header.kind.is_threaded();
        if !(printer.scop.region.dialect.is_uncached && is_plain && header.partials.is_empty()) {
            return Ok(rotation);
        }
        let mut search = Search {
            known: self,
            counter: &header.counter,
            inner: Vec::new(),
            local: Vec::new(),
            found: Vec::new(),
        };
        search.statements(body);
        for mut ring in search.found {
            let storage = &storages[ring.storage.0];
            let stride = &storage.strides()[ring.coordinate];
            ring.length = ring.length.max(ring.modulus);
            ring.has_pointers = stride.as_number() != Some(1) && ring.length <= MOST_POINTERS;
            // One subtraction has to bring a sum back into the ring.
            if !ring.has_pointers
                && (ring.length > ring.modulus + 1 || ring.modulus.count_ones() == 1)
            {
                continue;
            }
            let role = if ring.has_pointers { "rows" } else { "slot" };
            ring.name = printer.indexer.names.fresh(&format!("{}{role}", storage.name));
            let (name, modulus) = (&ring.name, ring.modulus);
            let slot = |at| header.first.clone().plus(1, &ring.least).offset(at).remainder(modulus);
            if ring.has_pointers {
                let (element, length) = (printer.type_name(&storage.element)?, ring.length);
                let row =
                    |at| format!("{} + {}", storage.name, printer.index(&slot(at).times(stride)));
                let rows: Vec<String> = (0..length).map(row).collect();
                let rows = rows.join(", ");
                rotation
                    .before
                    .push(Line::Declare(format!("{element} *{name}[{length}] = {{{rows}}};")));
                let oldest = printer.fresh(&format!("{}oldest", storage.name));
                let mut moves = vec![Line::Declare(format!(
                    "{element} *const {oldest} = {name}[{}];",
                    length - modulus
                ))];
                moves.extend(
                    (1..length)
                        .map(|at| Line::Plain(format!("{name}[{}] = {name}[{at}];", at - 1))),
                );
                moves.push(Line::Plain(format!("{name}[{}] = {oldest};", length - 1)));
                rotation.after_each.extend(Line::scoped(moves));
            } else {
                let (int, first) = (printer.int(), printer.index(&slot(0)));
                rotation.before.push(Line::Declare(format!("{int} {name} = {first};")));
                let step = format!("{name} = {name} == {} ? 0 : {name} + 1;", modulus - 1);
                rotation.after_each.push(Line::Plain(step));
            }
            self.0.borrow_mut().push(ring);
        }
        Ok(rotation)
    }

    pub fn leave(&self, rotation: &Rotation) {
        self.0.borrow_mut().truncate(rotation.outer);
    }

    /// The element of a buffer, if one of its coordinates lies in a ring that rotates.
    pub fn cell(
        &self,
        printer: &Printer,
        id: StorageId,
        storage: &Storage,
        coordinates: &[Index],
    ) -> Option<String> {
        let rings = self.0.borrow();
        let own: Vec<&Ring> = rings.iter().filter(|it| it.storage == id).collect();
        own.first()?;
        let (mut start, mut offset) = (None, Index::default());
        for (at, (coordinate, stride)) in coordinates.iter().zip(storage.strides()).enumerate() {
            let rings: Vec<&Ring> = own.iter().copied().filter(|it| it.coordinate == at).collect();
            let place = Place { printer, storage, stride: &stride, rings: &rings };
            match start.is_none() && rings.iter().any(|it| it.has_pointers) {
                true => start = Some(place.pointer(coordinate)),
                false => offset = offset.plus(1, &place.slot(coordinate).times(&stride)),
            }
        }
        Some(format!("{}[{}]", start.unwrap_or(storage.name.to_string()), printer.index(&offset)))
    }
}

impl Ring {
    /// How far a dividend lies beyond the least, if the ring serves it.
    fn entry(&self, dividend: &Index, modulus: i128) -> Option<Index> {
        let (_, shift) =
            self.dividends.iter().find(|it| it.0 == *dividend && modulus == self.modulus)?;
        Some(
            dividend
                .clone()
                .offset(*shift)
                .plus(-1, &Index::variable(&self.counter))
                .plus(-1, &self.least),
        )
    }
}

/// One coordinate of a buffer.
struct Place<'a> {
    printer: &'a Printer<'a>,
    storage: &'a Storage,
    stride: &'a Index,
    rings: &'a [&'a Ring],
}

impl Place<'_> {
    fn find(&self, atom: &Atom, has_pointers: bool) -> Option<(&Ring, Index)> {
        let Atom::Remainder(dividend, modulus) = atom else { return None };
        let mut rings = self.rings.iter().filter(|it| it.has_pointers == has_pointers);
        rings.find_map(|it| Some((*it, it.entry(dividend, *modulus)?)))
    }

    fn pointer(&self, coordinate: &Index) -> String {
        let only = match (&coordinate.terms[..], coordinate.constant) {
            ([(atom, 1)], 0) => Some(atom),
            _ => None,
        };
        match (only, only.and_then(|it| self.find(it, true))) {
            (_, Some((ring, entry))) => format!("{}[{}]", ring.name, self.printer.index(&entry)),
            (Some(Atom::Select(tests, yes, no)), _) if !tests.is_empty() => {
                let test = self.printer.tests(tests).join(" && ");
                format!("({test} ? {} : {})", self.pointer(yes), self.pointer(no))
            }
            _ => {
                let offset = self.slot(coordinate).times(self.stride);
                format!("({} + {})", self.storage.name, self.printer.operand(&offset))
            }
        }
    }

    fn slot(&self, coordinate: &Index) -> Index {
        coordinate.map(&mut |atom| match (atom, self.find(atom, false)) {
            (_, Some((ring, entry))) if entry == Index::default() => Some(term(&ring.name)),
            (_, Some((ring, entry))) => {
                let sum = entry.plus(1, &term(&ring.name));
                Some(term(self.printer.call("pl_wrap", &sum, &Index::number(ring.modulus))))
            }
            (Atom::Select(tests, yes, no), _) => {
                Some(Atom::Select(tests.clone(), self.slot(yes), self.slot(no)).into())
            }
            _ => None,
        })
    }
}

/// Finds the remainders whose dividends stay within a fixed distance of a counter.
struct Search<'a> {
    known: &'a Rings,
    counter: &'a Name,
    /// The loops around the current place, inside the counter's.
    inner: Vec<&'a Loop>,
    /// The buffers and the subscripts that are declared in there.
    local: Vec<std::result::Result<StorageId, &'a Name>>,
    found: Vec<Ring>,
}

impl<'a> Search<'a> {
    fn statements(&mut self, body: &'a [Stmt]) {
        for Stmt { kind, body, .. } in body {
            let depth = self.inner.len();
            match kind {
                Kind::For(header) => self.inner.push(header),
                Kind::Scope(ids) => self.local.extend(ids.iter().copied().map(Ok)),
                Kind::Subscripts(all) => self.local.extend(all.iter().map(|it| Err(&it.0))),
                Kind::Leaf(_, code) => code
                    .iter()
                    .flat_map(|it| it.values())
                    .for_each(|it| it.visit(&mut |it| self.value(it))),
                _ => {}
            }
            self.statements(body);
            self.inner.truncate(depth);
        }
    }

    fn value(&mut self, value: &Value) {
        let Some((address, id)) = value.address().and_then(|it| Some((it, it.storage?))) else {
            return;
        };
        if self.local.contains(&Ok(id)) {
            return;
        }
        for (at, coordinate) in address.coordinates.iter().enumerate() {
            self.coordinate(id, at, coordinate);
        }
    }

    fn coordinate(&mut self, storage: StorageId, at: usize, index: &Index) {
        for (atom, _) in &index.terms {
            match atom {
                Atom::Remainder(dividend, modulus) => _ = self.add(storage, at, dividend, *modulus),
                Atom::Select(_, yes, no) => {
                    [yes, no].into_iter().for_each(|it| self.coordinate(storage, at, it))
                }
                _ => {}
            }
        }
    }

    fn add(
        &mut self,
        storage: StorageId,
        coordinate: usize,
        dividend: &Index,
        modulus: i128,
    ) -> Option<()> {
        let is_own =
            |it: &Ring| (it.storage, it.coordinate, it.modulus) == (storage, coordinate, modulus);
        (!self.known.0.borrow().iter().any(is_own) && dividend.is_affine()).then_some(())?;
        let lead = dividend.clone().plus(-1, &Index::variable(self.counter));
        let (least, most) = (self.extreme(&lead, -1)?, self.extreme(&lead, 1)?);
        let length = most.clone().plus(-1, &least).as_number()? + 1;
        let is_local = |it: &std::result::Result<_, &Name>| it.is_err_and(|it| least.mentions(it));
        (!least.mentions(self.counter) && !self.local.iter().any(is_local)).then_some(())?;
        let Some(ring) = self.found.iter_mut().find(|it| is_own(it)) else {
            let (counter, name) = (self.counter.clone(), "".into());
            let dividends = vec![(dividend.clone(), 0)];
            self.found.push(Ring {
                storage,
                coordinate,
                modulus,
                counter,
                dividends,
                least,
                length,
                name,
                has_pointers: false,
            });
            return Some(());
        };
        let start = least.plus(-1, &ring.least).as_number()?;
        let ends =
            |shift: i128| ((start + shift).min(0), (start + shift + length).max(ring.length));
        // The same dividend may stand in a longer loop elsewhere.
        let known = ring.dividends.iter().find(|it| it.0 == *dividend).map(|it| it.1);
        let near = [0, 1].map(|it| -(start.div_euclid(modulus) + it) * modulus);
        let shift = known.or(near.into_iter().min_by_key(|&it| ends(it).1 - ends(it).0))?;
        let (from, to) = ends(shift);
        (ring.least, ring.length) = (ring.least.clone().offset(from), to - from);
        ring.dividends.push((dividend.clone(), shift));
        Some(())
    }

    /// The least (`side` -1) or the greatest value of an affine index over the inner loops.
    fn extreme(&self, index: &Index, side: i128) -> Option<Index> {
        self.inner.iter().rev().try_fold(index.clone(), |index, header| {
            let own = Atom::Variable(header.counter.clone());
            let Some(&(_, factor)) = index.terms.iter().find(|it| it.0 == own) else {
                return Some(index);
            };
            let is_last = (factor * side > 0) != header.counts_down;
            let end =
                loosest(if is_last { &header.last } else { &header.first }, factor * side > 0)?;
            Some(index.plus(-factor, &Index::variable(&header.counter)).plus(factor, &end))
        })
    }
}

/// An affine bound from above or from below. Of the sides of a clipped window, it is the one with fewer names.
fn loosest(bound: &Index, is_upper: bool) -> Option<Index> {
    match (&bound.terms[..], is_upper) {
        _ if bound.is_affine() => Some(bound.clone()),
        ([(Atom::Min(a, b), 1)], true) | ([(Atom::Max(a, b), 1)], false) => {
            let sides = [a, b].into_iter().filter_map(|it| loosest(it, is_upper));
            Some(sides.min_by_key(|it| it.terms.len())?.offset(bound.constant))
        }
        _ => None,
    }
}
