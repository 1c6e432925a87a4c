//! That a staged buffer cannot be told from its array's home, however late each copy lands.
//!
//! A copy may read and write at any moment from its start to the next wait in its direction. First
//! the waits are shown to confine each copy to one step. Then, for each item of each buffer:
//!
//! - it is fetched unless it is written before it is read, and drained exactly if it is written;
//! - its fetch is in flight before the first step that uses it, and its drain after the last;
//! - from the first of those steps to the last, no other item has its cell.
//!
//! So no cell is touched while a copy to or from it is in flight. Nothing else reaches the elements
//! meanwhile, since a buffer serves either all accesses to its array or an array that is only read.

use super::{Proof, Rejection, require};
use crate::deps::{copyable_elements, is_copyable};
use crate::model::below;
use crate::model::scop::Scop;
use crate::plan::staging::{Block, Buffering, Direction, Staged, Transfer};
use crate::plan::{LoopKind, Node};
use crate::timeline::{self, Site, Use, graph, together};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Map, MultiAff, Result, Set};

pub fn check(original: &Scop, scop: &Scop, root: &Node, sites: &[Site]) -> Proof {
    let Node::Scratchpad(_, body) = root else {
        let is_plain = root.staged().is_empty() && root.transfers().is_empty();
        require!(is_plain, "a plan without a scratchpad has block copies");
        return Ok(());
    };
    require!(body.staged().iter().map(|it| it.id).all_unique(), "two staged buffers are one");
    let uses = timeline::uses_by_array(scop, sites);
    Walk { original, scop, uses: &uses }.node(body, 0)
}

struct Walk<'a> {
    original: &'a Scop,
    scop: &'a Scop,
    uses: &'a [Vec<Use<'a>>],
}

/// A statement of the sequence that holds a node's copies.
enum Part<'a> {
    Wait(&'a Transfer),
    /// In loops of its own, if any.
    Start(&'a Transfer, &'a Block),
    Work(&'a Node),
}

impl<'a> Part<'a> {
    fn of(node: &'a Node, depth: usize) -> Proof<Part<'a>> {
        let (mut inner, mut loops) = (node, 0);
        while let Node::Loop(LoopKind::Sequential, body) = inner {
            (inner, loops) = (body, loops + 1);
        }
        let Node::Transfer(transfer) = inner else { return Ok(Part::Work(node)) };
        let fits = transfer.times.dim(Dim::Set)? == depth + loops;
        require!(fits && (loops == 0 || transfer.block.is_some()), "a transfer is malformed");
        Ok(transfer.block.as_ref().map_or(Part::Wait(transfer), |it| Part::Start(transfer, it)))
    }
}

impl Walk<'_> {
    fn node(&self, node: &Node, depth: usize) -> Proof {
        match node {
            Node::Staging(buffers, body) => return self.staging(node, buffers, body, depth),
            Node::Loop(LoopKind::Sequential, _) | Node::Sequence(_) | Node::Scope(..) => {}
            Node::Leaf(_) => {}
            _ => {
                let reason =
                    "a plan with a scratchpad has a stray copy, or a loop that is not plain";
                return Err(Rejection::Wrong(reason.into()));
            }
        }
        node.children().iter().try_for_each(|child| self.node(child, node.depth_inside(depth)))
    }

    fn staging(&self, node: &Node, buffers: &[Staged], body: &Node, depth: usize) -> Proof {
        let steps = buffers.iter().map(|it| it.buffering != Buffering::Resident).all_equal_value();
        let (parts, has_steps) = match (body, steps) {
            (Node::Sequence(parts), Ok(false)) => (&parts[..], false),
            (Node::Loop(LoopKind::Sequential, step), Ok(true))
                if matches!(**step, Node::Sequence(_)) =>
            {
                (step.children(), true)
            }
            _ => {
                return Err(Rejection::Wrong("staged buffers lack the body that they need".into()));
            }
        };
        let inside = depth + usize::from(has_steps);
        let parts: Vec<Part> = parts.iter().map(|it| Part::of(it, inside)).try_collect()?;
        let mut starts = Vec::new();
        for (at, part) in parts.iter().enumerate() {
            match *part {
                Part::Work(work) => self.node(work, inside)?,
                Part::Start(transfer, block) => {
                    let is_own = buffers.iter().any(|it| it.id == block.staged);
                    require!(is_own, "a copy lies outside the steps of its buffer");
                    require!(
                        self.is_confined(&parts, at, transfer, inside, has_steps)?,
                        "a copy is not waited for in time"
                    );
                    starts.push((transfer, block));
                }
                Part::Wait(_) => {}
            }
        }
        for staged in buffers {
            let array = staged.buffer.array;
            require!(array.0 < self.scop.arrays.len(), "a staged buffer names no array");
            let is_inside = |it: &&Use| it.site.path.iter().any(|it| std::ptr::eq(it.node, node));
            let inside = self.uses[array.0].iter().filter(is_inside).collect_vec();
            let is_served = |it: &&Use| it.staged().is_some_and(|own| own.id == staged.id);
            let served = inside.iter().copied().filter(is_served).collect_vec();
            let name = &self.scop.array(array).name;
            require!(
                served.len() == inside.len() || inside.iter().all(|it| !it.access.writes),
                "an access goes past the buffer of `{name}`, which is written"
            );
            let own = starts.iter().copied().filter(|it| it.1.staged == staged.id).collect_vec();
            Items { scop: self.scop, staged, name, depth }.check(self.original, &served, &own)?;
        }
        Ok(())
    }

    /// Whether the copy that the part at `at` starts has ended before anything of the next step begins.
    fn is_confined(
        &self,
        parts: &[Part],
        at: usize,
        start: &Transfer,
        depth: usize,
        has_steps: bool,
    ) -> Result<bool> {
        let is_work = |it: &Part| matches!(it, Part::Work(_));
        let mut due = start.times.project_out(Dim::Set, depth, start.times.dim(Dim::Set)? - depth);
        let waits: Vec<&Part> = if has_steps {
            let (time, step) = (due.space(), depth - 1);
            due = due
                .preimage(&time.identity().set_at(step, &time.coordinate(step).add_constant(-1)));
            parts.iter().take_while(|it| matches!(it, Part::Wait(_))).collect()
        } else {
            let (before, after) = parts.split_at(at);
            let is_other = |it: &&Part| match it {
                Part::Start(other, _) => other.direction != start.direction,
                _ => is_work(it),
            };
            let wrong_side = if start.direction == Direction::Fetch { before } else { after };
            if wrong_side.iter().any(is_work) {
                return Ok(false);
            }
            after.iter().take_while(|it| !is_other(it)).collect()
        };
        for part in waits {
            if let Part::Wait(wait) = part
                && wait.direction == start.direction
            {
                due = due.subtract(&wait.times);
            }
        }
        due.intersect_params(&self.scop.context).is_empty()
    }
}

/// One buffer. An *event* is an item followed by a step in which something happens to it.
struct Items<'a> {
    scop: &'a Scop,
    staged: &'a Staged,
    name: &'a str,
    depth: usize,
}

impl Items<'_> {
    fn check(&self, original: &Scop, uses: &[&Use], starts: &[(&Transfer, &Block)]) -> Proof {
        let (name, array) = (self.name, self.staged.buffer.array);
        for one in uses {
            require!(
                is_copyable(self.scop, one.id),
                "{} cannot reach a copy of `{name}`",
                one.site.statement().name
            );
        }
        self.check_cells()?;
        let none = self.staged.tenancy.space().empty_map();
        let all = |elements: Vec<&Map>| {
            let mut events = elements.into_iter().map(|it| self.events(it, None));
            events.fold_ok(none.clone(), |all, it| all.union(&it).coalesce())
        };
        let used = all(uses.iter().map(|it| &it.elements).collect())?;
        let written =
            all(uses.iter().filter(|it| it.access.writes).map(|it| &it.elements).collect())?;
        let unwritten = timeline::unwritten_reads(uses, self.staged.counters(self.depth))?;
        let needed = all(unwritten.iter().collect())?;
        let (mut fetched, mut drained) = (none.clone(), none.clone());
        for &(transfer, block) in starts {
            let elements = self.check_block(transfer, block)?;
            let events = self.events(&elements, Some(transfer.direction))?;
            if transfer.direction == Direction::Drain {
                drained = drained.union(&events).coalesce();
                continue;
            }
            require!(
                array.0 < original.arrays.len()
                    && elements.range().is_subset(&copyable_elements(original, array)?)?,
                "a copy reads elements of `{name}` that may not exist"
            );
            fetched = fetched.union(&events).coalesce();
        }

        require!(
            needed.domain().is_subset(&fetched.domain())?,
            "an element of `{name}` is read that no copy has fetched"
        );
        require!(
            written.domain().is_subset(&drained.domain())?,
            "an element of `{name}` is written that no copy drains"
        );
        require!(
            drained.domain().is_subset(&written.domain())?,
            "a copy stores elements of `{name}` that the loops do not write"
        );
        require!(
            precedes(&fetched, &used)? && precedes(&used, &drained)?,
            "an element of `{name}` is touched while its copy is in flight"
        );
        for events in [&used, &fetched, &drained] {
            require!(
                events.is_subset(&self.staged.tenancy)?,
                "an element of `{name}` is in the buffer when its cell is not its own"
            );
        }
        if self.staged.buffering == Buffering::Slots {
            let by_element = |events: &Map| {
                let (items, count) = (events.domain(), self.scop.array(array).rank);
                let element = (0..self.depth).chain(self.depth + 1..=self.depth + count);
                let places = element.chain([self.depth]).map(|at| items.space().coordinate(at));
                let reordered = items.space().function(&places.collect_vec());
                items.apply(&reordered.to_map()).split_at(self.depth + count)
            };
            let steps =
                by_element(&written).reverse().apply_range(&by_element(&used.union(&fetched)));
            require!(
                steps.order_lt(Dim::In, 0, Dim::Out, 0).is_empty()?,
                "a step has its own copy of an element of `{name}` that an earlier step writes"
            );
        }
        Ok(())
    }

    /// That tenants lie inside the buffer, stay without a break, and never share a cell.
    fn check_cells(&self) -> Proof {
        let (name, Staged { buffer, tenancy, .. }) = (self.name, self.staged);
        let rank = self.scop.array(buffer.array).rank;
        let count = self.staged.counters(self.depth) + rank;
        let mut fits = buffer.layout.len() == buffer.extents.len()
            && buffer.layout.len() >= rank
            && buffer.bytes(self.scop).is_some()
            && (tenancy.dim(Dim::In)?, tenancy.dim(Dim::Out)?) == (count, 1);
        for (index, extent) in buffer.layout.iter().zip(&buffer.extents) {
            fits = fits
                && index.dim(Dim::In)? == count
                && tenancy.domain().is_subset(&below(index, extent))?;
        }
        require!(fits, "the buffer of `{name}` is too small for its layout");
        let later = tenancy.space().range().lex_lt();
        let between = tenancy.apply_range(&later).intersect(&tenancy.apply_range(&later.reverse()));
        require!(between.is_subset(tenancy)?, "an element of `{name}` loses its cell for a while");
        let cells = graph(&tenancy.space().domain(), &buffer.layout);
        let at_once = together(&tenancy.apply_range(&tenancy.reverse()), self.depth);
        let sharing = at_once.intersect(&cells.apply_range(&cells.reverse()));
        require!(
            sharing.is_subset(&tenancy.space().domain().identity().to_map())?,
            "two elements of `{name}` need one cell at once"
        );
        Ok(())
    }

    /// The elements that a copy moves, which must lie in the buffer as they do in their rows.
    fn check_block(&self, transfer: &Transfer, block: &Block) -> Proof<Map> {
        let (name, buffer) = (self.name, &self.staged.buffer);
        let array = self.scop.array(buffer.array);
        let (rank, times) = (array.rank, transfer.times.intersect_params(&self.scop.context));
        let free = if array.has_pitch() { 2 } else { 1 };
        let mut fits = [block.first.len(), block.last.len(), block.cell.len()]
            == [rank, rank, buffer.layout.len()]
            && array.home.as_ref().is_some_and(|home| home.contiguous);
        for (first, last) in block.first.iter().zip(&block.last).take(rank.saturating_sub(free)) {
            fits = fits && times.is_subset(&first.eq_set(last))?;
        }
        require!(fits, "a copy of `{name}` is malformed");
        let elements = block.elements(&times)?;
        require!(times.is_subset(&elements.domain())?, "a copy of `{name}` may be empty");
        let (points, depth) = (elements.pairs(), times.dim(Dim::Set)?);
        let event = self.event(&elements, Some(transfer.direction))?;
        let item = event.drop_dims(Dim::Out, event.dim(Dim::Out)? - 1, 1);
        for (at, (index, cell)) in buffer.layout.iter().zip(&block.cell).enumerate() {
            let mut copied = cell.add_dims(Dim::In, rank);
            let from_end = buffer.layout.len() - at;
            if from_end <= rank.min(2) {
                let own = points.space().coordinate(depth + rank - from_end).to_piecewise();
                copied =
                    copied.add(&own).sub(&block.first[rank - from_end].add_dims(Dim::In, rank));
            }
            require!(
                points.is_subset(&index.pullback(&item).eq_set(&copied))?,
                "a copy puts elements of `{name}` in the wrong cells"
            );
        }
        Ok(elements)
    }

    /// Each item to its steps, for the `elements` of a use or of a copy in some `direction`.
    fn events(&self, elements: &Map, direction: Option<Direction>) -> Result<Map> {
        let event = self.event(elements, direction)?;
        let events: Set = elements.pairs().apply(&event.to_map());
        Ok(events.split_at(event.dim(Dim::Out)? - 1))
    }

    /// A time followed by an element, to the event.
    fn event(&self, elements: &Map, direction: Option<Direction>) -> Result<MultiAff> {
        let (space, depth) = (elements.pairs().space(), elements.dim(Dim::In)?);
        let lag = match direction {
            Some(Direction::Fetch) => -1,
            None => 0,
            Some(Direction::Drain) => 1,
        };
        let buffering = self.staged.buffering;
        let step = match buffering {
            Buffering::Resident => space.constant(lag),
            _ => space.coordinate(self.depth),
        };
        let mut event: Vec<Aff> = (0..self.depth).map(|at| space.coordinate(at)).collect();
        event.extend((buffering == Buffering::Slots).then(|| step.add_constant(-lag)));
        event.extend((depth..space.dim(Dim::Set)?).map(|at| space.coordinate(at)));
        event.push(step);
        Ok(space.function(&event))
    }
}

/// Whether each of an item's `first` events lies in an earlier step than all its `second` ones.
fn precedes(first: &Map, second: &Map) -> Result<bool> {
    let earlier = first.space().range().lex_lt().reverse();
    Ok(first.is_disjoint(second)? && first.apply_range(&earlier).is_disjoint(second)?)
}
