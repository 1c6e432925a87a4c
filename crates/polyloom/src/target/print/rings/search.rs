//! Finds the remainders in a loop's body whose dividends stay within a window: one that moves with the
//! loop's counter, or one that stands still.

use crate::loops::{Atom, Block, Index, Kind, Loop, Name, Stmt, StorageId, Value};

/// Some dividends of one coordinate of a buffer. Each lies from `anchor + least` on, within `length`.
pub struct Window {
    pub storage: StorageId,
    pub coordinate: usize,
    pub modulus: i128,
    /// The loop's counter, or else 0.
    anchor: Index,
    pub least: Index,
    pub length: i128,
    /// Each with the multiple of the modulus that brings it into the window.
    dividends: Vec<(Index, i128)>,
}

impl Window {
    pub fn moves(&self) -> bool {
        self.anchor != Index::default()
    }

    /// The place of a remainder in the window, if that holds it.
    pub fn entry(&self, atom: &Atom) -> Option<Index> {
        let Atom::Remainder(dividend, modulus) = atom else { return None };
        let shift = self.shift(dividend).filter(|_| *modulus == self.modulus)?;
        Some(dividend.clone().offset(shift).plus(-1, &self.anchor).plus(-1, &self.least))
    }

    fn shift(&self, dividend: &Index) -> Option<i128> {
        self.dividends.iter().find(|it| it.0 == *dividend).map(|it| it.1)
    }

    /// Widens it for a dividend that takes so many values from `start` places into it.
    fn add(&mut self, dividend: &Index, start: i128, length: i128) {
        let ends =
            |shift: i128| ((start + shift).min(0), (start + shift + length).max(self.length));
        let [down, up] = [1, 0].map(|it| -(start.div_euclid(self.modulus) + it) * self.modulus);
        let width = |shift| ends(shift).1 - ends(shift).0;
        let shift = self.shift(dividend).unwrap_or(if width(down) < width(up) { down } else { up });
        let (from, to) = ends(shift);
        (self.least, self.length) = (self.least.clone().offset(from), to - from);
        self.dividends.push((dividend.clone(), shift));
    }
}

/// Without the remainders that the `outer` windows hold.
pub fn windows(counter: &Name, body: &[Stmt], outer: &[&Window]) -> Vec<Window> {
    let (inner, buffers, names, found, unserved) = Default::default();
    let mut search = Search { outer, counter, inner, buffers, names, found, unserved };
    search.statements(body);
    let Search { mut found, unserved, .. } = search;
    found.iter_mut().for_each(|it| it.dividends.retain(|it| !unserved.contains(&it.0)));
    found.retain(|it| !it.dividends.is_empty());
    found
}

struct Search<'a> {
    outer: &'a [&'a Window],
    counter: &'a Name,
    /// The loops around the current place, inside the counter's.
    inner: Vec<&'a Loop>,
    /// What is declared in the loop, and so does not exist before it.
    buffers: Vec<StorageId>,
    names: Vec<&'a Name>,
    found: Vec<Window>,
    /// The dividends that stand somewhere outside their window.
    unserved: Vec<Index>,
}

impl<'a> Search<'a> {
    fn statements(&mut self, body: &'a [Stmt]) {
        for Stmt { kind, body, .. } in body {
            let depth = self.inner.len();
            match kind {
                Kind::For(header) => {
                    self.inner.push(header);
                    self.names.push(&header.counter);
                }
                Kind::Scope(ids) => self.buffers.extend(ids),
                Kind::Subscripts(all) => self.names.extend(all.iter().map(|it| &it.0)),
                Kind::Transfer(transfer) => {
                    let is_outer = |it: &&Block| !self.buffers.contains(&it.storage);
                    if let Some(block) = transfer.block.as_ref().filter(is_outer) {
                        let cell = block.cell.iter().enumerate();
                        cell.for_each(|(at, index)| self.coordinate(block.storage, at, index));
                    }
                }
                Kind::Leaf(_, code) => {
                    let values = code.iter().flat_map(|it| it.values());
                    values.for_each(|it| it.visit(&mut |it| self.value(it)));
                }
                _ => {}
            }
            self.statements(body);
            self.inner.truncate(depth);
        }
    }

    fn value(&mut self, value: &Value) {
        let Some(address) = value.address() else { return };
        let Some(id) = address.storage.filter(|it| !self.buffers.contains(it)) else { return };
        for (at, coordinate) in address.coordinates.iter().enumerate() {
            self.coordinate(id, at, coordinate);
        }
    }

    fn coordinate(&mut self, storage: StorageId, at: usize, index: &Index) {
        for (atom, _) in &index.terms {
            let is_held = |it: &&Window| {
                (it.storage, it.coordinate) == (storage, at) && it.entry(atom).is_some()
            };
            match atom {
                Atom::Remainder(dividend, modulus) if !self.outer.iter().any(is_held) => {
                    let is_served = self.add(storage, at, dividend, *modulus).is_some();
                    self.unserved.extend((!is_served).then(|| dividend.clone()));
                }
                Atom::Select(_, yes, no) => {
                    [yes, no].into_iter().for_each(|it| self.coordinate(storage, at, it))
                }
                _ => {}
            }
        }
    }

    /// Fails unless one window alone holds all values of the dividend at the current place.
    fn add(
        &mut self,
        storage: StorageId,
        coordinate: usize,
        dividend: &Index,
        modulus: i128,
    ) -> Option<()> {
        let (least, most) = (self.extreme(dividend, -1), self.extreme(dividend, 1));
        let length = spread(&least, &most)? + 1;
        let moves = least.mentions(self.counter);
        let anchor = if moves { Index::variable(self.counter) } else { Index::default() };
        let least = least.plus(-1, &anchor);
        let varies = self.names.iter().chain([&self.counter]).any(|it| least.mentions(it))
            || least.terms.iter().any(|it| matches!(it.0, Atom::Data { .. }));
        // A table of all the rows would serve, but one that rotates further in is shorter.
        (length > 0 && !varies && (moves || length <= modulus)).then_some(())?;
        let is_beside =
            |it: &Window| (it.storage, it.coordinate, it.modulus) == (storage, coordinate, modulus);
        let start = |it: &Window| {
            least.clone().plus(-1, &it.least).as_number().filter(|_| it.anchor == anchor)
        };
        let mut holders =
            self.found.iter().filter(|it| is_beside(it) && it.shift(dividend).is_some());
        holders.all(|it| start(it).is_some()).then_some(())?;
        match self.found.iter_mut().find_map(|it| Some((start(it).filter(|_| is_beside(it))?, it)))
        {
            Some((start, window)) => window.add(dividend, start, length),
            None => {
                let dividends = vec![(dividend.clone(), 0)];
                self.found.push(Window {
                    storage,
                    coordinate,
                    modulus,
                    anchor,
                    least,
                    length,
                    dividends,
                });
            }
        }
        Some(())
    }

    /// A bound from below (`side` -1) or from above, over the inner loops whose counters are its terms.
    fn extreme(&self, index: &Index, side: i128) -> Index {
        self.inner.iter().rev().fold(index.clone(), |index, header| {
            let own = Atom::Variable(header.counter.clone());
            let Some(&(_, factor)) = index.terms.iter().find(|it| it.0 == own) else {
                return index;
            };
            let is_upper = factor * side > 0;
            let end = if is_upper != header.counts_down { &header.last } else { &header.first };
            index
                .plus(-factor, &Index::variable(&header.counter))
                .plus(factor, &loosest(end, is_upper))
        })
    }
}

/// A bound from above or from below. Of the sides of a clipped window, it is the one with fewer names.
fn loosest(bound: &Index, is_upper: bool) -> Index {
    match (&bound.terms[..], is_upper) {
        ([(Atom::Min(a, b), 1)], true) | ([(Atom::Max(a, b), 1)], false) => {
            let [a, b] = [a, b].map(|it| loosest(it, is_upper));
            if a.terms.len() <= b.terms.len() { a } else { b }.offset(bound.constant)
        }
        _ => bound.clone(),
    }
}

/// The most by which `most` exceeds `least`.
fn spread(least: &Index, most: &Index) -> Option<i128> {
    let gap = most.clone().plus(-1, least);
    match &gap.terms[..] {
        [] => Some(gap.constant),
        [(Atom::Floor(a, by), sign @ (1 | -1)), (Atom::Floor(b, other), opposite)]
            if by == other && *opposite == -sign =>
        {
            let apart = a.clone().plus(-1, b).as_number()? * sign;
            Some(gap.constant - (-apart).div_euclid(*by))
        }
        _ => None,
    }
}
