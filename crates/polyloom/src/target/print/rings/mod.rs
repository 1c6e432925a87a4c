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
//! A long ring, or one of single elements, keeps the remainder of its counter in a variable instead.

mod search;

use super::lines::Line;
use super::printer::{Printer, term};
use crate::loops::{Atom, Index, Loop, Name, Stmt, Storage, StorageId};
use itertools::Itertools;
use polyloom_isl::Result;
use search::Window;
use std::cell::RefCell;

/// More pointers take longer to rotate than to compute.
const MOST_POINTERS: i128 = 24;

/// Those of the loops around the current place.
#[derive(Default)]
pub struct Rings(RefCell<Vec<Ring>>);

struct Ring {
    window: Window,
    /// Of the table of pointers, or of the remainder at which the window starts.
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
    /// Starts the rings of this loop. They end with [`Rings::leave`].
    pub fn enter(
        &self,
        printer: &Printer,
        storages: &[Storage],
        header: &Loop,
        body: &[Stmt],
    ) -> Result<Rotation> {
        let mut rings = self.0.borrow_mut();
        let mut rotation = Rotation { outer: rings.len(), ..Rotation::default() };
        let is_plain = header.step.as_number() == Some(1)
            && !header.counts_down
            && !header.kind.is_threaded()
            && header.partials.is_empty();
        if !(printer.scop.region.dialect.is_uncached && is_plain) {
            return Ok(rotation);
        }
        let outer = rings.iter().map(|it| &it.window).collect_vec();
        for mut window in search::windows(&header.counter, body, &outer) {
            let (storage, modulus) = (&storages[window.storage.0], window.modulus);
            window.length = window.length.max(if window.moves() { modulus } else { 0 });
            let has_rows = storage.strides()[window.coordinate].as_number() != Some(1);
            let has_pointers = has_rows && window.length <= MOST_POINTERS;
            // One subtraction has to bring a sum back into the ring, and a mask needs none.
            let has_slot =
                window.moves() && window.length <= modulus + 1 && modulus.count_ones() > 1;
            // The compiler is told that these iterations hand nothing on.
            let is_free = header.independence.is_some() && window.moves();
            if is_free || !(has_pointers || has_slot) {
                continue;
            }
            let role = if has_pointers { "rows" } else { "slot" };
            let name = printer.indexer.names.fresh(&format!("{}{role}", storage.name));
            let ring = Ring { window, name, has_pointers };
            rotation.before.push(ring.declaration(printer, storage, &header.first)?);
            rotation.after_each.extend(ring.step(printer, storage)?);
            rings.push(ring);
        }
        Ok(rotation)
    }

    pub fn leave(&self, rotation: &Rotation) {
        self.0.borrow_mut().truncate(rotation.outer);
    }

    /// The element of a buffer, if that has rings here.
    pub fn cell(
        &self,
        printer: &Printer,
        id: StorageId,
        storage: &Storage,
        coordinates: &[Index],
    ) -> Option<String> {
        let rings = self.0.borrow();
        let own = rings.iter().filter(|it| it.window.storage == id).collect_vec();
        own.first()?;
        let (mut start, mut offset) = (None, Index::default());
        for (at, (coordinate, stride)) in coordinates.iter().zip(storage.strides()).enumerate() {
            let rings = own.iter().copied().filter(|it| it.window.coordinate == at).collect_vec();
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
    /// Before a loop whose counter starts at `first`.
    fn declaration(&self, printer: &Printer, storage: &Storage, first: &Index) -> Result<Line> {
        let Ring { window: window @ Window { least, length, modulus, .. }, name, .. } = self;
        let start = least.clone().plus(window.moves().into(), first);
        let slot = |at| start.clone().offset(at).remainder(*modulus);
        if !self.has_pointers {
            return Ok(Line::Declare(format!(
                "{} {name} = {};",
                printer.int(),
                printer.index(&slot(0))
            )));
        }
        let (element, stride) =
            (printer.type_name(&storage.element)?, &storage.strides()[window.coordinate]);
        let rows = (0..*length).map(|at| row(printer, storage, &slot(at).times(stride))).join(", ");
        Ok(Line::Declare(format!("{element} *{name}[{length}] = {{{rows}}};")))
    }

    fn step(&self, printer: &Printer, storage: &Storage) -> Result<Vec<Line>> {
        let Ring { window: Window { length, modulus, .. }, name, .. } = self;
        if !self.window.moves() {
            return Ok(Vec::new());
        } else if !self.has_pointers {
            let last = modulus - 1;
            return Ok(vec![Line::Plain(format!("{name} = {name} == {last} ? 0 : {name} + 1;"))]);
        }
        let (element, next) = (printer.type_name(&storage.element)?, printer.fresh("next_row"));
        let mut lines =
            vec![Line::Declare(format!("{element} *const {next} = {name}[{}];", length - modulus))];
        lines.extend(
            (1..*length).map(|at| Line::Plain(format!("{name}[{}] = {name}[{at}];", at - 1))),
        );
        lines.push(Line::Plain(format!("{name}[{}] = {next};", length - 1)));
        Ok(Line::scoped(lines))
    }
}

/// The pointer so many elements into a buffer.
fn row(printer: &Printer, storage: &Storage, offset: &Index) -> String {
    match offset.as_number() {
        Some(0) => storage.name.to_string(),
        _ => format!("{} + {}", storage.name, printer.operand(offset)),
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
        let mut rings = self.rings.iter().filter(|it| it.has_pointers == has_pointers);
        rings.find_map(|it| Some((*it, it.window.entry(atom)?)))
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
            _ => format!(
                "({})",
                row(self.printer, self.storage, &self.slot(coordinate).times(self.stride))
            ),
        }
    }

    fn slot(&self, coordinate: &Index) -> Index {
        coordinate.map(&mut |atom| match (atom, self.find(atom, false)) {
            (_, Some((ring, entry))) if entry == Index::default() => Some(term(&ring.name)),
            (_, Some((ring, entry))) => {
                let (sum, modulus) = (entry.plus(1, &term(&ring.name)), ring.window.modulus);
                Some(term(self.printer.call("pl_wrap", &sum, &Index::number(modulus))))
            }
            (Atom::Select(tests, yes, no), _) => {
                Some(Atom::Select(tests.clone(), self.slot(yes), self.slot(no)).into())
            }
            _ => None,
        })
    }
}
