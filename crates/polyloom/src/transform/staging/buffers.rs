//! The three kinds of staged buffer: their layouts, and which elements each step copies.

use super::blocks::Request;
use super::windows::{self, Window};
use crate::deps::{copyable_elements, without_gaps};
use crate::model::scop::Scop;
use crate::plan::staging::{Buffering, Direction, Staged};
use crate::plan::{Buffer, Node};
use crate::target::tuning::scratchpad::MOST_CHANNELS;
use crate::timeline::{self, Use, together};
use crate::transform::Fallible;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Map, Result, Set, Space};

/// A buffer with the nodes that start its copies.
pub struct Served {
    pub staged: Staged,
    pub fetches: Vec<Node>,
    pub drains: Vec<Node>,
}

/// Some accesses to one array, and a node around them.
pub struct Demand<'a> {
    pub original: &'a Scop,
    pub uses: &'a [&'a Use<'a>],
    pub depth: usize,
    pub id: usize,
}

/// An item's cell in one coordinate, and the extent there.
type Axis = (Aff, i64);

impl Demand<'_> {
    /// `windows` hold what one execution of the node touches.
    pub fn resident(&self, windows: &[Window]) -> Result<Option<Served>> {
        let (needed, written) = self.traffic(self.depth)?;
        let (axes, inside) = self.boxed(windows, self.depth);
        let steps = inside.space().tuple(1).universe();
        let staged = self.staged(Buffering::Resident, axes, inside.map_to(&steps));
        self.served(staged, true, (&needed, &|it| it.clone()), &written)
    }

    /// The node is a loop, and `windows` hold what one of its steps touches.
    pub fn streamed(&self, footprint: &Map, windows: &[Window]) -> Result<Option<Served>> {
        let moves = |it: &Window| it.start.involves_dims(Dim::In, self.depth, 1) == Ok(true);
        let later = |first: &Map| {
            let steps = together(&first.apply_range(&footprint.reverse()), self.depth);
            steps.order_lt(Dim::In, self.depth, Dim::Out, self.depth)
        };
        if let Ok(axis) = windows.iter().positions(moves).exactly_one()
            && axis + 1 < windows.len()
            && !later(footprint).is_empty()?
            && let Some(ring) = self.ring(windows, axis)?
        {
            return Ok(Some(ring));
        }
        let (needed, written) = self.traffic(self.depth + 1)?;
        if !later(&written).is_empty()? {
            return Ok(None);
        }
        let (fetches, drains) = (i64::from(!needed.is_empty()?), i64::from(!written.is_empty()?));
        let (mut axes, inside) = self.boxed(windows, self.depth + 1);
        let slots = 1 + fetches + drains;
        axes.insert(0, (inside.space().coordinate(self.depth).modulo(slots), slots));
        let (events, count) = (inside.add_dims(Dim::Set, 1), inside.dim(Dim::Set)?);
        let age = events.space().coordinate(count).sub(&events.space().coordinate(self.depth));
        let tenancy = events.intersect(&between(&age, -fetches, drains)).split_at(count);
        let staged = self.staged(Buffering::Slots, axes, tenancy);
        self.served(staged, true, (&needed, &|it| self.delayed(it, -1)), &self.delayed(&written, 1))
    }

    /// Rows enter a step before the window reaches them, and leave a step after it has passed them.
    fn ring(&self, windows: &[Window], axis: usize) -> Result<Option<Served>> {
        let (depth, rank, moving) = (self.depth, windows.len(), &windows[axis]);
        let (needed, written) = self.traffic(depth)?;
        let (fetches, drains) = (i64::from(!needed.is_empty()?), i64::from(!written.is_empty()?));
        let time = moving.start.domain_space();
        let after = |start: &Aff, steps: i64| {
            start.pullback(
                &time.identity().set_at(depth, &time.coordinate(depth).add_constant(steps)),
            )
        };
        let pace = time.universe().range_of(&after(&moving.start, 1).sub(&moving.start))?;
        let Some(pace) = pace.filter(|it| *it.start() >= 0 || *it.end() <= 0) else {
            return Ok(None);
        };
        // A window that moves backwards is a mirror image of one that moves forwards.
        let (sign, start) = match *pace.start() >= 0 {
            true => (1, moving.start.clone()),
            false => (-1, moving.start.add_constant(moving.length - 1).neg()),
        };
        let span = after(&start, fetches).sub(&after(&start, -drains));
        let Some(span) = time.universe().range_of(&span)? else { return Ok(None) };
        let mut modulus = moving.length + span.end();
        // Pointers can rotate only by one row a step. Any other ring needs a mask, to spare a division.
        if pace != (sign..=sign) {
            modulus = modulus.unsigned_abs().next_power_of_two() as i64;
        }

        // Steps followed by elements whose row lies from one place of the window up to another.
        let rows = |from: (i64, i64), to: (i64, i64)| {
            let [from, to] = [from, to].map(|(steps, offset)| {
                after(&start, steps).add_constant(offset).add_dims(Dim::In, rank)
            });
            let row = from.domain_space().coordinate(depth + 1 + axis).scale(sign);
            from.le_set(&row).intersect(&row.lt_set(&to)).split_at(depth + 1)
        };
        let fixed =
            windows.iter().map(|it| Window { start: it.start.drop_dims(Dim::In, depth, 1), ..*it });
        let (mut axes, _) = self.boxed(&fixed.collect_vec(), depth);
        let items = time.tuple(depth + rank);
        axes[axis] = (items.coordinate(depth + axis).scale(sign).modulo(modulus), modulus);
        let held = rows((-drains, 0), (fetches, moving.length)).pairs();
        let order = (0..depth).chain(depth + 1..=depth + rank).chain([depth]);
        let reordered =
            held.space().function(&order.map(|at| held.space().coordinate(at)).collect_vec());
        let tenancy = held.apply(&reordered.to_map()).split_at(depth + rank);
        let staged = self.staged(
            Buffering::Ring,
            axes.clone(),
            tenancy.intersect_domain(&inside(&items, &axes)),
        );
        let (entering, leaving) =
            (rows((0, moving.length), (1, moving.length)), rows((-1, 0), (0, 0)));
        let during = |all: &Map, rows: &Map| all.add_dims(Dim::In, 1).intersect(rows);
        let fetched = |all: &Map| during(all, &entering);
        self.served(staged, axis + 2 < rank, (&needed, &fetched), &during(&written, &leaving))
    }

    /// What must be fetched and what must be drained, for each value of the first `depth` counters.
    fn traffic(&self, depth: usize) -> Result<(Map, Map)> {
        let like = &self.uses[0].elements;
        let rank = like.dim(Dim::Out)?;
        let needed = timeline::unwritten_reads(self.uses, depth)?;
        let written = self.uses.iter().filter(|it| it.access.writes).map(|it| &it.elements);
        Ok((
            windows::united(needed.iter(), depth, rank, like)?,
            windows::united(written, depth, rank, like)?,
        ))
    }

    /// The axes of windows over so many counters, and the items that lie in them.
    fn boxed(&self, windows: &[Window], counters: usize) -> (Vec<Axis>, Set) {
        let items = self.uses[0].site.scop.space.tuple(counters + windows.len());
        let axis = |(at, it): (usize, &Window)| {
            (
                items.coordinate(counters + at).sub(&it.start.add_dims(Dim::In, windows.len())),
                it.length,
            )
        };
        let axes = windows.iter().enumerate().map(axis).collect_vec();
        let inside = inside(&items, &axes);
        (axes, inside)
    }

    /// The same elements so many steps later.
    fn delayed(&self, elements: &Map, steps: i64) -> Map {
        let time = elements.space().domain();
        let before = time.coordinate(self.depth).add_constant(-steps);
        elements.preimage_domain(&time.identity().set_at(self.depth, &before))
    }

    fn staged(&self, buffering: Buffering, axes: Vec<Axis>, tenancy: Map) -> Staged {
        let parameters = tenancy.space().params();
        let functions = |(index, extent): Axis| {
            (index.to_piecewise(), parameters.constant(extent).to_piecewise())
        };
        let (layout, extents) = axes.into_iter().map(functions).unzip();
        let serves = self.uses.iter().map(|it| (it.id.statement, it.id.index)).unique().collect();
        let buffer = Buffer { array: self.uses[0].access.array, extents, layout };
        Staged { id: self.id, buffer, serves, buffering, tenancy }
    }

    /// `fetched` takes elements that are `needed` to the times of their copies. A fetch may also take
    /// the gaps in a row, but a drain stores nothing that the loops do not write.
    fn served(
        &self,
        staged: Staged,
        joins_rows: bool,
        (needed, fetched): (&Map, &dyn Fn(&Map) -> Map),
        drained: &Map,
    ) -> Result<Option<Served>> {
        let array = staged.buffer.array;
        let joins_rows = joins_rows && self.original.array(array).has_pitch();
        let request =
            |direction| Request { staged: &staged, depth: self.depth, direction, joins_rows };
        let Some(drains) = request(Direction::Drain).starts(drained)? else { return Ok(None) };
        let existing = copyable_elements(self.original, array)?;
        if !needed.range().is_subset(&existing)? {
            return Ok(None);
        }
        // A copy for each pixel would cost more than the pixels between them.
        let length = staged.buffer.extents.last().map(|it| it.max_value().integer()).transpose()?;
        let has_channels = joins_rows && length.flatten().is_some_and(|it| it <= MOST_CHANNELS);
        let ways: &[usize] = if has_channels { &[2, 0] } else { &[0, 1] };
        let fetches = ways.iter().try_find_map(|&filled| {
            let mut elements = needed.clone();
            if filled > 0 {
                elements = without_gaps(&needed.pairs(), filled)?.split_at(needed.dim(Dim::In)?);
                elements = elements.intersect_range(&existing).coalesce();
            }
            request(Direction::Fetch).starts(&fetched(&elements))
        })?;
        Ok(fetches.map(|fetches| Served { staged, fetches, drains }))
    }
}

fn inside(items: &Space, axes: &[Axis]) -> Set {
    axes.iter().fold(items.universe(), |all, (index, extent)| {
        all.intersect(&between(index, 0, extent - 1))
    })
}

fn between(value: &Aff, least: i64, most: i64) -> Set {
    let constant = |it| value.domain_space().constant(it);
    constant(least).le_set(value).intersect(&value.le_set(&constant(most)))
}
