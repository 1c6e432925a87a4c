//! From a plan's nodes to items: where each access of each leaf goes, as a function of time.

use super::actions::{Coordinate, Execution, Item, ItemKind, Job, Location, action};
use super::copies;
use crate::ir::tree::{Expr, ExprId, ExprKind, StmtKind};
use crate::loops::Store;
use crate::model::scop::{Access, ArrayId, Fields, Scop, Subscript, Work};
use crate::plan::staging::Staged;
use crate::plan::{Buffer, Holds, Leaf, Node, Promotion, outer_counters};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set};
use std::cell::RefCell;

/// `context` is a set of parameters that holds wherever the code runs.
pub fn prepare<'p>(scop: &'p Scop, context: &Set, root: &'p Node) -> Result<Item<'p>> {
    Preparation {
        scop,
        context,
        buffers: Vec::new(),
        staged: Vec::new(),
        promotions: Vec::new(),
        visited: 0,
    }
    .item(root, 0)
}

pub(super) struct Preparation<'p, 'c> {
    pub scop: &'p Scop,
    pub context: &'c Set,
    /// Those in scope, each with its scope's depth.
    buffers: Vec<(&'p Buffer, usize)>,
    staged: Vec<(&'p Staged, usize)>,
    promotions: Vec<&'p Promotion>,
    visited: usize,
}

impl<'p> Preparation<'p, '_> {
    fn item(&mut self, node: &'p Node, depth: usize) -> Result<Item<'p>> {
        let id = Some(self.visited);
        self.visited += 1;
        Ok(match node {
            Node::Loop(kind, body) => self.item(body, depth + 1)?.in_loop(kind.clone(), id, depth),
            Node::Sequence(children) => {
                let items = children.iter().map(|child| self.item(child, depth));
                Item::sequence(items.collect::<Result<Vec<_>>>()?)
            }
            Node::Scope(buffers, body) => {
                let outer = self.buffers.len();
                self.buffers.extend(buffers.iter().map(|buffer| (buffer, depth)));
                let body = self.item(body, depth)?;
                self.buffers.truncate(outer);
                ItemKind::Scope(buffers).around(id, [body])
            }
            Node::Promotion(promotion, body) => {
                let lanes = copies::vector_length(promotion, body)?;
                self.promotions.push(promotion);
                let mut parts = vec![self.item(body, depth)?];
                self.promotions.pop();
                if promotion.load {
                    parts.insert(0, self.copy(promotion, body, lanes, depth, true)?);
                }
                if promotion.store {
                    parts.push(self.copy(promotion, body, lanes, depth, false)?);
                }
                ItemKind::Promotion(promotion, lanes).around(id, [Item::sequence(parts)])
            }
            Node::Leaf(leaf) => self.leaf(leaf, id)?,
            Node::Scratchpad(_, body) => self.item(body, depth)?,
            Node::Staging(all, body) => {
                let outer = self.staged.len();
                self.staged.extend(all.iter().map(|it| (it, it.counters(depth))));
                let body = self.item(body, depth)?;
                self.staged.truncate(outer);
                ItemKind::Staging(all).around(id, [body])
            }
            Node::Transfer(transfer) => {
                let time = transfer.times.intersect_params(self.context).coalesce();
                let is_its =
                    |it: &&(&Staged, _)| transfer.block.iter().any(|own| own.staged == it.0.id);
                let array = self.staged.iter().find(is_its).map(|it| it.0.buffer.array);
                match time.is_empty()? {
                    true => Item::sequence([]),
                    false => action(id, time, Job::Transfer(transfer, array))?,
                }
            }
        })
    }

    fn leaf(&self, leaf: &'p Leaf, node: Option<usize>) -> Result<Item<'p>> {
        let statement = self.scop.statement(leaf.statement);
        let time = leaf.runs.domain().intersect_params(self.context).coalesce();
        if time.is_empty()? {
            return Ok(Item::sequence([]));
        }
        let instance = leaf.runs.to_function().gist(&time).coalesce();
        let of_time = |function: &PwAff| function.pullback_piecewise(&instance);
        // The accesses of a stencil share most of their subscripts, which are dear if they have cases.
        let known = RefCell::new(Vec::<(PwAff, PwAff)>::new());
        let simplified_of_time = |function: &PwAff| {
            let mut known = known.borrow_mut();
            let at = known.iter().position(|(other, _)| other.plain_is_equal(function) == Ok(true));
            let at = at.unwrap_or_else(|| {
                known.push((function.clone(), simplified(&of_time(function), &time)));
                known.len() - 1
            });
            known[at].1.clone()
        };
        let location = |(index, access): (usize, &Access)| -> Result<Option<Location>> {
            if let Some(promoted) = leaf.promoted.iter().find(|promoted| promoted.access == index) {
                let slot = promoted
                    .slot
                    .outputs()?
                    .iter()
                    .map(|at| Coordinate::Affine(at.to_piecewise()))
                    .collect();
                let store = Store::Promotion(promoted.promotion);
                return Ok(Some(Location {
                    array: access.array,
                    store,
                    coordinates: slot,
                    suffix: access.suffix.clone(),
                }));
            }
            let (array, suffix) = (access.array, access.suffix.clone());
            let staged = self.staged.iter().rfind(|it| it.0.serves(leaf.statement, index, access));
            let is_home =
                staged.is_none() && self.buffers.iter().all(|(buffer, _)| buffer.array != array);
            let element = access.subscripts.iter().map(|subscript| match subscript {
                Subscript::Affine(function) if is_home => {
                    Some(Coordinate::Affine(simplified_of_time(function)))
                }
                Subscript::Affine(function) => Some(Coordinate::Affine(of_time(function))),
                Subscript::Dynamic(node) => Some(Coordinate::Dynamic(*node)),
                Subscript::Opaque => None,
            });
            let Some(element): Option<Vec<_>> = element.collect() else { return Ok(None) };
            if let Some(&(staged, depth)) = staged {
                let coordinates =
                    all_simplified(cell(&staged.buffer, depth, &element, &time)?, &time);
                return Ok(Some(Location {
                    array,
                    store: Store::Staged(staged.id),
                    coordinates,
                    suffix,
                }));
            }
            Ok(Some(match is_home {
                true => Location { array, store: Store::Home, coordinates: element, suffix },
                false => Location { suffix, ..self.location(array, element, &time)? },
            }))
        };
        let locations: Vec<_> =
            statement.accesses.iter().enumerate().map(location).try_collect()?;
        let job = match &statement.work {
            Work::Source(body) => {
                let nodes = statement.accesses.iter().zip(locations);
                let locations = nodes.filter_map(|(access, location)| access.node.zip(location));
                let locations = locations
                    .map(|(node, location)| (self.computed(&location).unwrap_or(node), location))
                    .collect();
                let values = body
                    .values
                    .iter()
                    .map(|(node, value)| (*node, simplified_of_time(value)))
                    .collect();
                let mut run = Execution {
                    id: leaf.statement,
                    statement,
                    body,
                    locations,
                    values,
                    instance,
                    is_padded: false,
                };
                run.is_padded = self.is_padded(&run, leaf)?;
                Job::Run(run)
            }
            Work::WriteBack(_) => match locations.into_iter().flatten().collect_tuple() {
                Some((from, to)) => Job::Copy { from, to },
                None => {
                    return Err(polyloom_isl::Error::Failed("a write-back lacks an access".into()));
                }
            },
        };
        if changes_nothing(&job) { Ok(Item::sequence([])) } else { action(node, time, job) }
    }

    fn is_padded(&self, run: &Execution, leaf: &Leaf) -> Result<bool> {
        let is_held = |location: &Location| {
            self.promotions.iter().any(|promotion| {
                promotion.padded && location.store == Store::Promotion(promotion.id)
            })
        };
        let mut writes = run.statement.accesses.iter().filter(|access| access.writes).peekable();
        let stores_are_held = writes.peek().is_some()
            && writes
                .all(|write| write.node.and_then(|node| run.location(node)).is_some_and(is_held));
        let (Some(last), true) = (leaf.runs.dim(Dim::In)?.checked_sub(1), stores_are_held) else {
            return Ok(false);
        };
        let others = run.locations.iter().filter(|(_, location)| !is_held(location));
        let mut is_same = run.locations.len() == run.statement.accesses.len();
        for coordinate in others.flat_map(|(_, location)| &location.coordinates) {
            is_same &= matches!(coordinate, Coordinate::Affine(it) if !it.involves_dims(Dim::In, last, 1)?);
        }
        for value in run.statement.values_outside_subscripts() {
            is_same &= !value.pullback_piecewise(&run.instance).involves_dims(Dim::In, last, 1)?;
        }
        Ok(is_same)
    }

    /// The node that stands for what the location holds, if that is not the access's own.
    fn computed(&self, location: &Location) -> Option<ExprId> {
        match self
            .promotions
            .iter()
            .find(|promotion| location.store == Store::Promotion(promotion.id))?
            .holds
        {
            Holds::Computed(node) => Some(node),
            _ => None,
        }
    }

    /// Where an element, given as functions of time, is kept.
    pub fn location(
        &self,
        array: ArrayId,
        element: Vec<Coordinate>,
        time: &Set,
    ) -> Result<Location> {
        let buffer = self.buffers.iter().rev().find(|(buffer, _)| buffer.array == array);
        let (store, coordinates) = match buffer {
            Some(&(buffer, depth)) => (Store::Buffer(array), cell(buffer, depth, &element, time)?),
            None => (Store::Home, element),
        };
        let coordinates = all_simplified(coordinates, time);
        Ok(Location { array, store, coordinates, suffix: Fields::default() })
    }
}

fn all_simplified(coordinates: Vec<Coordinate>, time: &Set) -> Vec<Coordinate> {
    let one = |coordinate| match coordinate {
        Coordinate::Affine(function) => Coordinate::Affine(simplified(&function, time)),
        dynamic => dynamic,
    };
    coordinates.into_iter().map(one).collect()
}

fn cell(
    buffer: &Buffer,
    depth: usize,
    element: &[Coordinate],
    time: &Set,
) -> Result<Vec<Coordinate>> {
    if buffer.layout.is_empty() {
        return Ok(Vec::new());
    }
    let space = time.space();
    let scope_time = outer_counters(&space, depth);
    let argument =
        element.iter().fold(scope_time.to_piecewise(), |argument, coordinate| match coordinate {
            Coordinate::Affine(function) => argument.flat_range_product(&function.to_multi()),
            Coordinate::Dynamic(_) => {
                argument.flat_range_product(&space.constant(0).to_piecewise().to_multi())
            }
        });
    let of_layout = |layout: &PwAff| {
        for (at, coordinate) in element.iter().enumerate() {
            if matches!(coordinate, Coordinate::Dynamic(_))
                && layout.involves_dims(Dim::In, depth + at, 1)?
            {
                return Ok(coordinate.clone());
            }
        }
        Ok(Coordinate::Affine(layout.pullback_piecewise(&argument)))
    };
    buffer.layout.iter().map(of_layout).collect()
}

/// The function with as few pieces and divisions as `time` allows.
fn simplified(function: &PwAff, time: &Set) -> PwAff {
    let is_plain = |pieces: Vec<(Set, polyloom_isl::Aff)>| matches!(pieces.as_slice(), [(_, only)] if only.dim(Dim::Div) == Ok(0));
    if function.pieces().is_ok_and(is_plain) {
        function.clone()
    } else {
        function.gist(time).coalesce()
    }
}

/// Whether the job assigns an element to itself, as is left where an accumulator moved into it.
fn changes_nothing(job: &Job) -> bool {
    let Job::Run(run) = job else { return false };
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, value), .. }) =
        &run.body.code.kind
    else {
        return false;
    };
    run.location(target.id).zip(run.location(value.id)).is_some_and(|(to, from)| {
        (to.array, to.store, &to.suffix) == (from.array, from.store, &from.suffix)
            && to.has_coordinates_of(from)
    })
}
