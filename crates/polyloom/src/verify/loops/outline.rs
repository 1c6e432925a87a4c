//! The plan's nodes by their numbers, with what the plan says of each leaf.

use super::cells::{Cell, Function, Subscript};
use super::{Proof, Rejection};
use crate::ir::tree::{ExprId, ExprKind, StmtKind};
use crate::loops::Store;
use crate::model::scop::{self, Access, ArrayId, Body, Scop, Statement, Work};
use crate::plan::{Buffer, Holds, Leaf, Node, Plan, Promotion, outer_counters};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, PwMultiAff, Result, Set};
use std::ops::Range;

pub struct Outline<'p> {
    pub scop: &'p Scop,
    pub context: &'p Set,
    /// In preorder.
    entries: Vec<Entry<'p>>,
}

struct Entry<'p> {
    node: &'p Node,
    /// The nearest node around it that is no sequence.
    parent: Option<usize>,
    depth: usize,
    /// The number after those of all nodes below it.
    end: usize,
    leaf: Option<PlannedLeaf<'p>>,
    /// The times of a transfer, if it has any.
    transfer: Option<Set>,
}

pub struct PlannedLeaf<'p> {
    pub scop: &'p Scop,
    pub statement: &'p Statement,
    pub leaf: &'p Leaf,
    pub times: Set,
    /// Where each access goes, and the node that stands for it. An opaque access has no entry.
    pub cells: Vec<(&'p Access, Option<ExprId>, Cell)>,
    /// The nodes whose value is a function of time.
    pub values: Vec<(ExprId, Function)>,
}

impl<'p> Outline<'p> {
    pub fn new(plan: &'p Plan, context: &'p Set) -> Result<Outline<'p>> {
        let mut outline = Outline { scop: &plan.scop, context, entries: Vec::new() };
        outline.add(&plan.root, None, 0)?;
        Ok(outline)
    }

    fn add(&mut self, node: &'p Node, parent: Option<usize>, depth: usize) -> Result<()> {
        let id = self.entries.len();
        self.entries.push(Entry { node, parent, depth, end: 0, leaf: None, transfer: None });
        if let Node::Leaf(leaf) = node {
            self.entries[id].leaf = self.plan_leaf(id, leaf)?;
        } else if let Node::Transfer(transfer) = node {
            let times = transfer.times.intersect_params(self.context).coalesce();
            self.entries[id].transfer = (!times.is_empty()?).then_some(times);
        }
        let parent = if matches!(node, Node::Sequence(_) | Node::Scratchpad(..)) {
            parent
        } else {
            Some(id)
        };
        node.children().iter().try_for_each(|it| self.add(it, parent, node.depth_inside(depth)))?;
        self.entries[id].end = self.entries.len();
        Ok(())
    }

    pub fn node(&self, id: usize) -> &'p Node {
        self.entries[id].node
    }

    pub fn parent(&self, id: usize) -> Option<usize> {
        self.entries[id].parent
    }

    pub fn depth(&self, id: usize) -> usize {
        self.entries[id].depth
    }

    pub fn leaf(&self, id: usize) -> Proof<&PlannedLeaf<'p>> {
        let leaf = self.entries[id].leaf.as_ref();
        leaf.ok_or_else(|| Rejection::Wrong("a leaf stands for none that the plan runs".into()))
    }

    pub fn below(&self, id: usize) -> Range<usize> {
        id..self.entries[id].end
    }

    /// The leaves at or below a node that ever run.
    pub fn leaves(&self, id: usize) -> impl Iterator<Item = (usize, &PlannedLeaf<'p>)> {
        self.below(id).filter_map(|id| Some((id, self.entries[id].leaf.as_ref()?)))
    }

    /// The same for transfers, with their times.
    pub fn transfers(&self, id: usize) -> impl Iterator<Item = (usize, &Set)> {
        self.below(id).filter_map(|id| Some((id, self.entries[id].transfer.as_ref()?)))
    }

    fn around(&self, id: usize) -> impl Iterator<Item = &Entry<'p>> {
        std::iter::successors(self.parent(id), |&id| self.parent(id)).map(|id| &self.entries[id])
    }

    /// Absent if it never runs.
    fn plan_leaf(&self, id: usize, leaf: &'p Leaf) -> Result<Option<PlannedLeaf<'p>>> {
        let times = leaf.runs.domain().intersect_params(self.context).coalesce();
        if times.is_empty()? {
            return Ok(None);
        }
        let (statement, instance) = (self.scop.statement(leaf.statement), leaf.runs.to_function());
        let instance = whole(instance)?;
        let of_time = |function: &PwAff| function.pullback_piecewise(&instance);
        let mut cells = Vec::new();
        for (index, access) in statement.accesses.iter().enumerate() {
            let promoted = leaf.promoted.iter().find(|promoted| promoted.access == index);
            let (node, cell) = if let Some(promoted) = promoted {
                let promotion = self.promotion(id, promoted.promotion);
                let slot = promoted.slot.outputs()?.into_iter().map(|it| it.to_piecewise());
                let node = match promotion.map(|it| &it.holds) {
                    Some(Holds::Computed(node)) => Some(*node),
                    _ => access.node,
                };
                let is_padded = promotion.is_some_and(|it| it.padded);
                (
                    node,
                    Cell {
                        is_padded,
                        ..Cell::of(access.array, Store::Promotion(promoted.promotion), slot)?
                    },
                )
            } else {
                let element = access.subscripts.iter().map(|subscript| match subscript {
                    scop::Subscript::Affine(function) => Some(Subscript::affine(of_time(function))),
                    scop::Subscript::Dynamic(node) => Some(Ok(Subscript::Dynamic(*node))),
                    scop::Subscript::Opaque => None,
                });
                let Some(element) = element.collect::<Option<Result<Vec<_>>>>() else { continue };
                let staged = self.around(id).find_map(|entry| {
                    let Node::Staging(all, _) = entry.node else { return None };
                    let own = all.iter().find(|it| it.serves(leaf.statement, index, access))?;
                    Some((&own.buffer, Store::Staged(own.id), own.counters(entry.depth)))
                });
                let cell = match staged {
                    Some((buffer, store, depth)) => {
                        in_buffer(buffer, store, depth, &element?, &times)
                    }
                    None => self.cell(id, access.array, element?, &times),
                };
                (access.node, cell?)
            };
            cells.push((access, node, Cell { suffix: access.suffix.clone(), ..cell }));
        }
        let values = body(statement).into_iter().flat_map(|body| &body.values);
        let values = values.map(|(node, value)| Ok((*node, Function::new(of_time(value))?)));
        let values = values.collect::<Result<_>>()?;
        Ok(Some(PlannedLeaf { scop: self.scop, statement, leaf, times, cells, values }))
    }

    fn promotion(&self, id: usize, promotion: usize) -> Option<&'p Promotion> {
        self.around(id).find_map(|entry| match entry.node {
            Node::Promotion(it, _) if it.id == promotion => Some(it),
            _ => None,
        })
    }

    /// Where an element is kept at a node. Its subscripts are functions on the space of `times`.
    pub fn cell(
        &self,
        id: usize,
        array: ArrayId,
        element: Vec<Subscript>,
        times: &Set,
    ) -> Result<Cell> {
        let scope = self.around(id).find_map(|entry| {
            let Node::Scope(buffers, _) = entry.node else { return None };
            Some((buffers.iter().find(|buffer| buffer.array == array)?, entry.depth))
        });
        match scope {
            Some((buffer, depth)) => {
                in_buffer(buffer, Store::Buffer(array), depth, &element, times)
            }
            None => Ok(Cell { coordinates: element, ..Cell::of(array, Store::Home, [])? }),
        }
    }
}

/// The cell of an element in a buffer whose layout takes `depth` counters.
fn in_buffer(
    buffer: &Buffer,
    store: Store,
    depth: usize,
    element: &[Subscript],
    times: &Set,
) -> Result<Cell> {
    let (space, zero) = (times.space(), times.space().constant(0).to_piecewise());
    let point = element.iter().fold(outer_counters(&space, depth).to_piecewise(), |point, next| {
        let next = if let Subscript::Affine(next) = next { &next.exact } else { &zero };
        point.flat_range_product(&next.to_multi())
    });
    // The plan's verifier has shown that a layout passes on a subscript that depends on data.
    let coordinate = |index: &PwAff| {
        for (at, subscript) in element.iter().enumerate() {
            if matches!(subscript, Subscript::Dynamic(_))
                && index.involves_dims(Dim::In, depth + at, 1)?
            {
                return Ok(subscript.clone());
            }
        }
        Subscript::affine(index.pullback_piecewise(&point))
    };
    let coordinates = buffer.layout.iter().map(coordinate).try_collect()?;
    Ok(Cell { coordinates, ..Cell::of(buffer.array, store, [])? })
}

/// The function on its whole space if it has one formula, which spares every later step its domain.
pub fn whole(function: PwMultiAff) -> Result<PwMultiAff> {
    Ok(match &function.pieces()?[..] {
        [(_, only)] => only.to_piecewise(),
        _ => function,
    })
}

pub fn body(statement: &Statement) -> Option<&Body> {
    if let Work::Source(body) = &statement.work { Some(body) } else { None }
}

impl PlannedLeaf<'_> {
    pub fn cell(&self, node: ExprId) -> Option<(&Access, &Cell)> {
        self.cells
            .iter()
            .find(|(_, own, _)| *own == Some(node))
            .map(|(access, _, cell)| (*access, cell))
    }

    pub fn value(&self, node: ExprId) -> Option<&Function> {
        self.values.iter().find(|(own, _)| *own == node).map(|(_, function)| function)
    }

    /// Whether it assigns a cell to itself, as is left where an accumulator has moved into its element.
    pub fn changes_nothing(&self) -> Result<bool> {
        let code = body(self.statement).map(|body| &body.code.kind);
        let Some(StmtKind::Expr(assignment)) = code else { return Ok(false) };
        let ExprKind::Assign(None, target, value) = &assignment.kind else { return Ok(false) };
        let cells = self.cell(target.id).zip(self.cell(value.id));
        cells.map_or(Ok(false), |((_, to), (_, from))| to.is_same(from, &self.times))
    }
}
