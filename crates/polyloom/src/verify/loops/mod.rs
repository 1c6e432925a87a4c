//! Proves that generated loops do what their plan says. The only maker of [`CheckedLoops`].
//!
//! One walk over the loops rebuilds, from their bounds and tests alone, the times at which control
//! reaches each statement (`point`). It uses no code of the generator. On the way it shows that:
//!
//! - the statements stand for the plan's nodes, in the plan's order and nesting;
//! - only loops that the plan calls concurrent get threads, lanes or an annotation;
//! - each leaf is reached at exactly the times at which the plan runs it (`coverage`);
//! - each address names the cell that the plan keeps the element in (`cells`, `accesses`);
//! - each load or store that the original lacks is allowed (`accesses`, `copies`);
//! - each speculated operation is harmless, and has the mask that it needs (`masks`);
//! - each block copy is the plan's, and the buffers in a scratchpad lie apart (`transfers`).

mod accesses;
mod cells;
mod copies;
mod coverage;
mod gangs;
mod masks;
mod outline;
mod point;
mod transfers;

use super::{Proof, Rejection, require};
use crate::loops::{self, Index, Kind, Loop, Loops, Placement, Stmt, Storage, StorageId, Store};
use crate::plan::{Holds, LoopKind, Node};
use copies::Copy;
use coverage::Coverage;
use outline::Outline;
use point::Point;
use polyloom_isl::PwAff;

/// Loops that do what a verified plan says.
pub struct CheckedLoops<'a>(Loops<'a>);

impl<'a> CheckedLoops<'a> {
    pub fn loops(&self) -> &Loops<'a> {
        &self.0
    }
}

pub fn check_loops(loops: Loops) -> Proof<CheckedLoops> {
    let context = loops::context(loops.plan);
    let outline = Outline::new(loops.plan, &context)?;
    let mut walk = Walk { loops: &loops, outline: &outline, coverage: Coverage::new(&outline) };
    let start = Point::start(&loops, &context);
    walk.covering(Some(0), &start, |walk| {
        walk.statements(&loops.body, &start, &mut Block::default())
    })?;
    Ok(CheckedLoops(loops))
}

struct Walk<'a> {
    loops: &'a Loops<'a>,
    outline: &'a Outline<'a>,
    coverage: Coverage<'a>,
}

/// The statements so far in the body of one node of the plan.
#[derive(Clone, Default)]
struct Block<'a> {
    parent: Option<usize>,
    /// The latest child.
    latest: Option<usize>,
    /// Where the parent is a promotion, the copies so far.
    copies: Vec<Copy<'a>>,
    /// The copy that this block lies in.
    inside: Option<Copy<'a>>,
}

impl<'a> Walk<'a> {
    fn statements(&mut self, body: &'a [Stmt], at: &Point<'a>, block: &mut Block<'a>) -> Proof {
        body.iter().try_for_each(|stmt| self.statement(stmt, at, block))
    }

    fn statement(&mut self, stmt: &'a Stmt, at: &Point<'a>, block: &mut Block<'a>) -> Proof {
        let Stmt { kind, node, body } = stmt;
        match kind {
            Kind::If(tests) => self.statements(body, &at.where_all(tests)?, block),
            Kind::Subscripts(all) => self.statements(body, &at.with_subscripts(all)?, block),
            Kind::Calls(all) => self.statements(body, &at.with_calls(all)?, block),
            Kind::Block => self.statements(body, at, block),
            Kind::NoteError(_) => Ok(()),
            Kind::When(_) => Err(Rejection::Wrong("a test on data lies outside a gang".into())),
            Kind::Dialects => {
                let before = block.clone();
                require!(body.len() == 2, "a test for GNU C lacks a side");
                body.iter().try_for_each(|side| {
                    *block = before.clone();
                    self.covering(*node, at, |walk| walk.statement(side, at, block))
                })
            }
            Kind::Copy { load, slots } => {
                let copy = Copy::new(self.outline, block.parent, *load, slots)?;
                let is_early = block.latest.is_none() && block.copies.iter().all(|it| it.load);
                require!(is_early || !load, "a promotion is loaded after its body has begun");
                block.copies.push(copy);
                self.coverage.set_copy(Some(slots));
                let mut inner = Block { inside: Some(copy), ..Block::default() };
                self.covering(None, at, |walk| walk.statements(body, at, &mut inner))?;
                self.coverage.set_copy(None);
                Ok(())
            }
            Kind::Leaf(_, code) => {
                self.enter(*node, block)?;
                let reached = self.coverage.reach(*node, at)?;
                match (block.inside, node) {
                    (Some(copy), _) => copy.check_leaf(self.outline, at, code),
                    (None, Some(node)) => {
                        let leaf = self.outline.leaf(*node)?;
                        accesses::check(leaf, at, reached, code)?;
                        masks::check(&self.loops.plan.scop, leaf.statement, code)
                    }
                    (None, None) => Err(Rejection::Wrong("a leaf is not the plan's".into())),
                }
            }
            Kind::Transfer(own) => {
                let planned =
                    node.filter(|_| block.inside.is_none()).map(|it| self.outline.node(it));
                let Some(Node::Transfer(planned)) = planned else {
                    return Err(Rejection::Wrong("a wait or a copy is not the plan's".into()));
                };
                self.enter(*node, block)?;
                self.coverage.reach(*node, at)?;
                transfers::check(own, planned, at)
            }
            Kind::Scope(storages) => {
                let mut inner = self.enter(*node, block)?;
                let at = self.declare(*node, storages, at)?;
                self.statements(body, &at, &mut inner)?;
                copies::check_all(self.outline, *node, &at, &inner.copies)
            }
            Kind::For(_) | Kind::At(_) | Kind::Unrolled | Kind::Lanes(_) => {
                self.repeat(stmt, at, block)
            }
        }
    }

    /// Checks that `node` comes next in `block`, and starts its own.
    fn enter(&self, node: Option<usize>, block: &mut Block<'a>) -> Proof<Block<'a>> {
        if block.inside.is_none() {
            let follows = node.is_some_and(|node| self.outline.parent(node) == block.parent)
                && block.latest < node
                && block.copies.iter().all(|copy| copy.load);
            require!(follows, "the loops are not in the order of the plan");
            block.latest = node;
        }
        Ok(Block { parent: node, inside: block.inside, ..Block::default() })
    }

    fn repeat(&mut self, stmt: &'a Stmt, at: &Point<'a>, block: &mut Block<'a>) -> Proof {
        let mut inner = self.enter(stmt.node, block)?;
        // The slots of one copy are independent, and it has no threads.
        let planned = match stmt.node.map(|node| self.outline.node(node)) {
            Some(Node::Loop(kind, _)) if block.inside.is_none() => kind,
            None => &LoopKind::Independent,
            _ => return Err(Rejection::Wrong("a loop stands for none of the plan's".into())),
        };
        let inside = match (&stmt.kind, planned) {
            (Kind::For(header), _) => self.header(header, &stmt.body, planned, at)?,
            (_, LoopKind::Strips { .. }) => {
                return Err(Rejection::Wrong("strips have no loop".into()));
            }
            (Kind::At(value), _) => at.at(value)?,
            (Kind::Lanes(lanes), _) => {
                let is_free = planned.is_concurrent() && planned.ordered().is_empty();
                require!(is_free, "a loop that must run in order has lanes");
                at.in_lanes(*lanes)?
            }
            _ => return self.unrolled(stmt, at, &inner),
        };
        self.statements(&stmt.body, &inside, &mut inner)
    }

    fn unrolled(&mut self, stmt: &'a Stmt, at: &Point<'a>, fresh: &Block<'a>) -> Proof {
        let value =
            |copy: &Stmt| if let Kind::At(value) = &copy.kind { value.as_number() } else { None };
        let values: Option<Vec<i64>> =
            stmt.body.iter().map(|it| value(it)?.try_into().ok()).collect();
        let values = values.filter(|values| values.is_sorted_by(|a, b| a < b));
        let values =
            values.ok_or_else(|| Rejection::Wrong("unrolled copies are out of order".into()))?;
        self.coverage.require_among(stmt.node, at, &values)?;
        for (copy, &value) in stmt.body.iter().zip(&values) {
            let inside = at.unrolled(value, &values)?;
            self.covering(stmt.node, &inside, |walk| {
                walk.statements(&copy.body, &inside, &mut fresh.clone())
            })?;
        }
        Ok(())
    }

    /// The point inside a loop, which claims no more freedom than the `planned` one has.
    fn header(
        &self,
        header: &'a Loop,
        body: &[Stmt],
        planned: &LoopKind,
        at: &Point<'a>,
    ) -> Proof<Point<'a>> {
        let is_parallel = |(inner, _): (&Stmt, _)| {
            matches!(
                inner.node.map(|it| self.outline.node(it)),
                Some(Node::Loop(LoopKind::Parallel(_), _))
            )
        };
        let may_share = match header.shared_levels {
            0 => true,
            1 => planned.is_threaded(),
            levels => {
                levels == 2
                    && planned.is_threaded()
                    && Stmt::sole_loop(body).is_some_and(is_parallel)
            }
        };
        require!(may_share, "a loop that must not have threads has them");
        gangs::check(header, body, planned)?;
        let is_concurrent = header.shared_levels > 0 || header.independence.is_some();
        require!(
            planned.is_concurrent() && planned.ordered().is_empty()
                || !is_concurrent && header.partials.is_empty(),
            "a loop that must run in order is called independent"
        );
        let mut inside = match planned {
            LoopKind::Strips { height, .. } => {
                let is_height = header.step == self.loops.indexer.parameter(*height);
                require!(is_height && !header.counts_down, "strips do not step by their height");
                // A strip may start anywhere, so every value counts. The plan's verifier has shown
                // that each instance runs for as many consecutive values as the height.
                let first = header.first.clone().plus(-1, &header.step).offset(1);
                at.in_loop(header, &first, &Index::number(1))?
            }
            _ => at.in_loop(header, &header.first, &header.step)?,
        };
        if is_concurrent {
            inside.begin_concurrency(header.shared_levels > 0);
        }
        for partial in &header.partials {
            let [total, part] = [partial.total, partial.part].map(|id| &self.loops.storages[id.0]);
            let is_its_total =
                at.storage(total.store) == Some(partial.total) && part.store == total.store;
            require!(is_its_total, "`{}` is no partial result of a total in scope", part.name);
            inside.declare(partial.part)?;
        }
        Ok(inside)
    }

    /// The point inside a scope, which must declare what its node does.
    fn declare(&self, node: Option<usize>, ids: &[StorageId], at: &Point<'a>) -> Proof<Point<'a>> {
        let (scop, mut inside) = (&self.loops.plan.scop, at.clone());
        for &id in ids {
            let storage @ Storage { name, store, .. } = &self.loops.storages[id.0];
            let planned: Option<(&[PwAff], _)> =
                match (node.map(|it| self.outline.node(it)), *store) {
                    (Some(Node::Scope(buffers, _)), Store::Buffer(array)) => {
                        let buffer = buffers.iter().find(|buffer| buffer.array == array);
                        buffer.map(|buffer| (&buffer.extents[..], &scop.array(array).element))
                    }
                    (Some(Node::Staging(all, _)), Store::Staged(id)) => {
                        let buffer = all.iter().find(|it| it.id == id).map(|it| &it.buffer);
                        buffer.map(|it| (&it.extents[..], &scop.array(it.array).element))
                    }
                    (Some(Node::Promotion(it, _)), Store::Promotion(own) | Store::Loaded(own))
                        if own == it.id =>
                    {
                        let own = &scop.array(it.array).element;
                        Some((
                            &it.extents,
                            if let Holds::Widened(wide) = &it.holds { wide } else { own },
                        ))
                    }
                    _ => None,
                };
            let Some((extents, element)) = planned else {
                return Err(Rejection::Wrong(format!(
                    "`{name}` is declared where the plan lacks it"
                )));
            };
            let mut fits = extents.len() == storage.extents.len()
                && storage.element.bytes() == element.bytes();
            for (own, planned) in storage.extents.iter().zip(extents) {
                fits = fits && at.is_parametric(own, planned)?;
            }
            require!(fits, "`{name}` does not have the shape that the plan gives it");
            let is_shared = matches!(
                storage.placement,
                Placement::Heap { per_thread: false, .. } | Placement::Static(_)
            );
            require!(!(is_shared && at.is_threaded()), "threads share the buffer `{name}`");
            transfers::check_place(storage, self.loops.plan.scratchpad(), &inside)?;
            inside.declare(id)?;
        }
        Ok(inside)
    }

    /// Runs `visit`, in which each leaf below `node` must be reached unless it has nothing to do.
    fn covering(
        &mut self,
        node: Option<usize>,
        at: &Point,
        visit: impl FnOnce(&mut Self) -> Proof,
    ) -> Proof {
        let outer = self.coverage.begin();
        visit(self)?;
        self.coverage.end(outer, node, at)
    }
}
