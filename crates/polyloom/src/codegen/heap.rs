//! The one heap block that holds a region's large buffers.

use super::actions::Store;
use super::c::Stmt;
use super::memory::Request;
use super::printer::Printer;
use super::sum::Sum;
use super::threads::{THREAD, THREADS};
use crate::target::prelude::{self, Definition, INT};

const CACHE_LINE: u64 = 64;

static TIMES: Definition = Definition {
    name: "pl_times",
    needs: &[&INT],
    text: "/* A product of positive sizes, held at 2^46: more than can be allocated. */
static inline pl_int pl_times(pl_int pl_a, pl_int pl_b) {
  return pl_a > (1LL << 46) / pl_b ? 1LL << 46 : pl_a * pl_b;
}",
};

static PITCH: Definition = Definition {
    name: "pl_pitch",
    needs: &[&INT],
    text: "/* Rows start an odd number of cache lines apart, so that they share no cache set. */
static inline pl_int pl_pitch(pl_int pl_length, pl_int pl_per_line) {
  return ((pl_length + pl_per_line - 1) / pl_per_line | 1) * pl_per_line;
}",
};

static PART: Definition = Definition {
    name: "pl_part",
    needs: &[&INT],
    text: "typedef struct { pl_int pl_offset, pl_bytes; } pl_part;",
};

static RESERVE: Definition = Definition {
    name: "pl_reserve",
    needs: &[&PART, &TIMES],
    text: "/* Adds room for a buffer to the total, in whole cache lines and once for each thread. */
static inline pl_part pl_reserve(pl_int *pl_total, pl_int pl_cells, pl_int pl_size, pl_int pl_threads) {
  pl_part pl_p = {*pl_total, (pl_times(pl_cells, pl_size) + 63) / 64 * 64};
  *pl_total += pl_times(pl_p.pl_bytes, pl_threads);
  return pl_p;
}",
};

static START: Definition = Definition {
    name: "pl_start",
    needs: &[&PART],
    text: "static inline void *pl_start(char *pl_block, pl_part pl_p, pl_int pl_thread) {
#ifdef __UINTPTR_TYPE__
  pl_block += -(__UINTPTR_TYPE__)pl_block % 64;
#endif
  return pl_block + pl_p.pl_offset + pl_thread * pl_p.pl_bytes;
}",
};

/// A buffer's part of the block. Requests that agree in all of `key` share one.
pub struct Reservation {
    key: (Store, bool, String, Vec<Sum>),
    /// Of the pointer to the buffer.
    pub name: String,
    /// Each is a number or a constant's name.
    pub extents: Vec<Sum>,
    /// Declares the pointer.
    pub declaration: String,
}

pub struct Heap<'a> {
    printer: &'a Printer<'a>,
    pub reservations: Vec<Reservation>,
    sizing: Vec<Stmt>,
    block: String,
    total: String,
}

pub struct Allocation {
    /// They work out the size, for parameters within the model's assumptions, and declare the block.
    pub lines: Vec<Stmt>,
    /// Null if there is no room.
    pub block: String,
}

impl<'a> Heap<'a> {
    pub fn new(printer: &'a Printer<'a>) -> Heap<'a> {
        let (block, total) = (printer.fresh("heap"), printer.fresh("heap_bytes"));
        let sizing = vec![Stmt::Declare(format!("{} {total} = 0;", printer.int()))];
        Heap { printer, reservations: Vec::new(), sizing, block, total }
    }

    /// The room for `request`, whose extents print as given. A new buffer is called `name`.
    pub fn reserve(&mut self, request: &Request, extents: Vec<Sum>, name: String) -> &Reservation {
        let key = (request.store, request.threaded, request.element.clone(), extents.clone());
        if let Some(known) = self.reservations.iter().position(|known| known.key == key) {
            return &self.reservations[known];
        }
        let (printer, element) = (self.printer, &request.element);
        let extents = self.named(request, extents, &name);
        let cells = extents.iter().cloned().reduce(|a, b| printer.call(&TIMES, &a, &b));
        let [threads, thread] = match request.threaded {
            true => [&THREADS, &THREAD].map(|it| printer.require(it)),
            false => ["1".into(), "0".into()],
        };
        let part = printer.fresh(&format!("{name}part"));
        let [ty, reserve, start] = [&PART, &RESERVE, &START].map(|it| printer.require(it));
        let (total, cells) = (&self.total, cells.unwrap_or(Sum::number(1)));
        self.sizing.push(Stmt::Declare(format!(
            "const {ty} {part} = {reserve}(&{total}, {cells}, sizeof({element}), {threads});"
        )));
        let declaration = format!(
            "{element} *const {name} = ({element} *){start}({}, {part}, {thread});",
            self.block
        );
        self.reservations.push(Reservation { key, name, extents, declaration });
        &self.reservations[self.reservations.len() - 1]
    }

    /// The extents with a constant for each that is no number. Such rows are padded.
    fn named(&mut self, request: &Request, mut extents: Vec<Sum>, buffer: &str) -> Vec<Sum> {
        let (printer, rank) = (self.printer, extents.len());
        for (at, extent) in extents.iter_mut().enumerate() {
            if extent.as_number().is_some() {
                continue;
            }
            let mut role = "extent";
            if at > 0 && at + 1 == rank {
                let per_line = request.bytes.map_or(1, |bytes| (CACHE_LINE / bytes).max(1));
                (role, *extent) =
                    ("pitch", printer.call(&PITCH, extent, &Sum::number(per_line.into())));
            }
            let constant = printer.fresh(&format!("{buffer}{role}"));
            self.sizing.push(printer.constant(&constant, &*extent));
            *extent = Sum::term(constant);
        }
        extents
    }

    /// `None` if nothing has been reserved.
    pub fn allocation(self) -> Option<Allocation> {
        let Heap { printer, block, total, sizing: mut lines, reservations } = self;
        reservations.first()?;
        let allocate = printer.require(&prelude::ALLOCATE);
        lines.push(Stmt::Declare(format!("char *const {block} = (char *){allocate}({total});")));
        Some(Allocation { lines, block })
    }
}
