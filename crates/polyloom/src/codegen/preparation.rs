//! From a plan's nodes to items: where each access of each leaf goes, as a function of time.

use super::actions::{Coordinate, Item, Job, Place, Run, Store, action};
use super::copies;
use crate::ir::tree::{Expr, ExprId, ExprKind, StmtKind};
use crate::model::scop::{Access, ArrayId, Scop, Subscript, Work};
use crate::plan::{Buffer, Holds, Leaf, Node, Promotion, outer_counters};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set};

/// `context` is a set of parameters that holds wherever the code runs.
pub fn prepare<'p>(scop: &'p Scop, context: &Set, root: &'p Node) -> Result<Item<'p>> {
    Preparation { scop, context, buffers: Vec::new(), promotions: Vec::new() }.item(root, 0)
}

pub(super) struct Preparation<'p, 'c> {
    pub scop: &'p Scop,
    pub context: &'c Set,
    /// Those in scope, each with its scope's depth.
    buffers: Vec<(&'p Buffer, usize)>,
    promotions: Vec<&'p Promotion>,
}

impl<'p> Preparation<'p, '_> {
    fn item(&mut self, node: &'p Node, depth: usize) -> Result<Item<'p>> {
        Ok(match node {
            Node::Loop(kind, body) => self.item(body, depth + 1)?.in_loop(kind.clone(), depth),
            Node::Sequence(children) => {
                Item::Sequence(children.iter().map(|child| self.item(child, depth)).try_collect()?)
            }
            Node::Scope(buffers, body) => {
                let outer = self.buffers.len();
                self.buffers.extend(buffers.iter().map(|buffer| (buffer, depth)));
                let body = self.item(body, depth)?;
                self.buffers.truncate(outer);
                Item::Scope(buffers, Box::new(body))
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
                Item::Promotion { promotion, lanes, body: Box::new(Item::Sequence(parts)) }
            }
            Node::Leaf(leaf) => self.leaf(leaf)?,
        })
    }

    fn leaf(&self, leaf: &'p Leaf) -> Result<Item<'p>> {
        let statement = self.scop.statement(leaf.statement);
        let time = leaf.runs.domain().intersect_params(self.context).coalesce();
        if time.is_empty()? {
            return Ok(Item::Sequence(Vec::new()));
        }
        let instance = leaf.runs.to_function().gist(&time).coalesce();
        let of_time = |function: &PwAff| function.pullback_piecewise(&instance);
        let place = |(index, access): (usize, &Access)| -> Result<Option<Place>> {
            if let Some(promoted) = leaf.promoted.iter().find(|promoted| promoted.access == index) {
                let slot = promoted
                    .slot
                    .outputs()?
                    .iter()
                    .map(|at| Coordinate::Affine(at.to_piecewise()))
                    .collect();
                let store = Store::Promotion(promoted.promotion);
                return Ok(Some(Place {
                    array: access.array,
                    store,
                    coordinates: slot,
                    suffix: access.suffix.clone(),
                }));
            }
            let element = access.subscripts.iter().map(|subscript| match subscript {
                Subscript::Affine(function) => Some(Coordinate::Affine(of_time(function))),
                Subscript::Dynamic(node) => Some(Coordinate::Dynamic(*node)),
                Subscript::Opaque => None,
            });
            let Some(element) = element.collect() else { return Ok(None) };
            Ok(Some(Place {
                suffix: access.suffix.clone(),
                ..self.place(access.array, element, &time)?
            }))
        };
        let places: Vec<_> = statement.accesses.iter().enumerate().map(place).try_collect()?;
        let job = match &statement.work {
            Work::Source(body) => {
                let nodes = statement.accesses.iter().zip(places);
                let places = nodes.filter_map(|(access, place)| access.node.zip(place));
                let places = places
                    .map(|(node, place)| (self.computed(&place).unwrap_or(node), place))
                    .collect();
                let values = body
                    .values
                    .iter()
                    .map(|(node, value)| (*node, simplified(&of_time(value), &time)));
                let values = values.collect();
                let mut run = Run { statement, body, places, values, instance, is_padded: false };
                run.is_padded = self.is_padded(&run, leaf)?;
                Job::Run(run)
            }
            Work::WriteBack(_) => match places.into_iter().flatten().collect_tuple() {
                Some((from, to)) => Job::Copy { from, to },
                None => {
                    return Err(polyloom_isl::Error::Failed("a write-back lacks an access".into()));
                }
            },
        };
        if changes_nothing(&job)? { Ok(Item::Sequence(Vec::new())) } else { action(time, job) }
    }

    fn is_padded(&self, run: &Run, leaf: &Leaf) -> Result<bool> {
        let is_held = |place: &Place| {
            self.promotions
                .iter()
                .any(|promotion| promotion.padded && place.store == Store::Promotion(promotion.id))
        };
        let mut writes = run.statement.accesses.iter().filter(|access| access.writes).peekable();
        let stores_are_held = writes.peek().is_some()
            && writes.all(|write| write.node.and_then(|node| run.place(node)).is_some_and(is_held));
        let (Some(last), true) = (leaf.runs.dim(Dim::In)?.checked_sub(1), stores_are_held) else {
            return Ok(false);
        };
        let others = run.places.iter().filter(|(_, place)| !is_held(place));
        let mut is_same = run.places.len() == run.statement.accesses.len();
        for coordinate in others.flat_map(|(_, place)| &place.coordinates) {
            is_same &= matches!(coordinate, Coordinate::Affine(it) if !it.involves_dims(Dim::In, last, 1)?);
        }
        for value in run.statement.values_outside_subscripts() {
            is_same &= !value.pullback_piecewise(&run.instance).involves_dims(Dim::In, last, 1)?;
        }
        Ok(is_same)
    }

    /// The node that stands for what the place holds, if that is not the access's own.
    fn computed(&self, place: &Place) -> Option<ExprId> {
        match self
            .promotions
            .iter()
            .find(|promotion| place.store == Store::Promotion(promotion.id))?
            .holds
        {
            Holds::Computed(node) => Some(node),
            _ => None,
        }
    }

    /// Where an element, given as functions of time, is kept.
    pub fn place(&self, array: ArrayId, element: Vec<Coordinate>, time: &Set) -> Result<Place> {
        let buffer = self.buffers.iter().rev().find(|(buffer, _)| buffer.array == array);
        let (store, coordinates) = match buffer {
            Some(&(buffer, depth)) => (Store::Buffer(array), cell(buffer, depth, &element, time)?),
            None => (Store::Home, element),
        };
        let coordinates = coordinates.into_iter().map(|coordinate| match coordinate {
            Coordinate::Affine(function) => Coordinate::Affine(simplified(&function, time)),
            dynamic => dynamic,
        });
        Ok(Place { array, store, coordinates: coordinates.collect(), suffix: String::new() })
    }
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
fn changes_nothing(job: &Job) -> Result<bool> {
    let Job::Run(run) = job else { return Ok(false) };
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, value), .. }) =
        &run.body.code.kind
    else {
        return Ok(false);
    };
    let Some((to, from)) = run.place(target.id).zip(run.place(value.id)) else { return Ok(false) };
    let mut same = (to.array, to.store, &to.suffix) == (from.array, from.store, &from.suffix);
    for pair in to.coordinates.iter().zip(&from.coordinates) {
        same = same
            && matches!(pair, (Coordinate::Affine(a), Coordinate::Affine(b)) if a.is_equal(b)?);
    }
    Ok(same)
}
