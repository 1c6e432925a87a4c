//! Tables whose every cell accumulates terms from other cells, as in dynamic programming over
//! intervals: `t[i][j] = max(t[i][j], t[i][k] + t[k + 1][j])`.
//!
//! In the order of the text, a cell's first term waits for its neighbour. But most terms read only
//! cells of tiles that are finished, and those can run first, across a row of cells at a time. The
//! same then holds for the finished rows of the tile, and for the finished stretches of a row.
//!
//! So the cells are tiled, and at each of those three sizes the terms that are ready are split off.

use super::{Lower, linear};
use crate::deps::{self, Dependences, Kind};
use crate::model::reduction::Update;
use crate::model::scop::{Access, ArrayId, Scop, Statement, StatementId};
use crate::plan::{LoopKind, Node};
use crate::target::tuning::table::{SIDE, STRETCH, TERMS};
use crate::transform::{Edge, Fallible, Group, Member, Order, Row, Tiles};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result, Space};

/// The loop over a cell's terms lies inside two loops over cells.
const TERM_LOOP: usize = 2;

/// Whether the update gathers terms from a table that its own nest fills, in an order that keeps
/// the nest from being tiled.
pub fn is_filled_by(
    scop: &Scop,
    strict: &Dependences,
    id: StatementId,
    update: &Update,
) -> Result<bool> {
    let statement = scop.statement(id);
    if statement.depth() != TERM_LOOP + 1
        || moves_with_term(&statement.accesses[update.accesses[0]])?
    {
        return Ok(false);
    }
    let shared = |id| scop.statement(id).shared_loops(statement);
    strict.flow().try_any(|flow| {
        // A sum whose terms wait only for earlier terms, as in elimination, is blocked as it is.
        let on_later = || flow.relation.order_gt(Dim::In, TERM_LOOP, Dim::Out, TERM_LOOP);
        Ok(shared(flow.target.statement) > TERM_LOOP
            && shared(flow.source.statement) >= TERM_LOOP
            && moves_with_term(flow.target.of(scop))?
            && (update.operator.is_extreme()
                || flow.source.statement == id && !on_later().is_empty()?))
    })
}

fn moves_with_term(access: &Access) -> Result<bool> {
    let subscripts = access.affine_subscripts().unwrap_or_default();
    subscripts.iter().try_any(|subscript| subscript.involves_dims(Dim::In, TERM_LOOP, 1))
}

/// A loop over the rows or the columns of the table.
struct Axis {
    row: Row,
    /// For each read of the table by a term, the loop's counter at the cell that it reads.
    operands: Vec<Aff>,
}

pub struct Table {
    /// The statements in the loop over terms. They have one domain.
    terms: Vec<StatementId>,
    down: Axis,
    across: Axis,
}

/// The last two subscripts, if they are affine without conditions or divisions.
fn cell(access: &Access) -> Result<Option<[Aff; 2]>> {
    let subscripts = access.affine_subscripts().unwrap_or_default();
    Ok(linear(subscripts.into_iter().tail(2).cloned())?.and_then(|cell| cell.try_into().ok()))
}

impl Table {
    /// The table that the group fills, in updates that commute.
    pub fn find(group: &Group) -> Result<Option<Table>> {
        if group.text_depth() != TERM_LOOP + 1 {
            return Ok(None);
        }
        let deepest = group.deepest();
        let mut accesses = deepest.iter().flat_map(|member| &group.statement(member).accesses);
        let in_nest = |it: &Statement| {
            it.depth() >= TERM_LOOP && it.shared_loops(group.statement(deepest[0])) == it.depth()
        };
        let fits = group.statements().all(in_nest)
            && accesses.any(|access| access.commutes.is_some())
            && deepest.iter().try_all(|member| member.domain.is_equal(&deepest[0].domain))?;
        if !fits {
            return Ok(None);
        }
        let terms = deepest.iter().map(|member| member.statement).collect_vec();
        for edge in group.edges.iter().filter(|edge| edge.dependence.kind == Kind::Flow) {
            let (write, read) = (edge.dependence.source, edge.dependence.target);
            if terms.contains(&read.statement)
                && moves_with_term(read.of(group.scop))?
                && let Some(own) = cell(write.of(group.scop))?
                && let Some([down, across]) = Table::axes(group, edge.dependence.array, &own)?
            {
                return Ok(Some(Table { terms, down, across }));
            }
        }
        Ok(None)
    }

    /// The loops along the subscripts `own`, if they can be tiled and tell the cells apart.
    fn axes(group: &Group, array: ArrayId, own: &[Aff; 2]) -> Result<Option<[Axis; 2]>> {
        let deepest = group.deepest().into_iter();
        let reads = deepest.flat_map(|member| &group.statement(member).accesses);
        let mut cells = Vec::new();
        for read in reads.filter(|access| access.array == array && access.commutes.is_none()) {
            let Some(cell) = cell(read)? else { return Ok(None) };
            cells.push(cell);
        }
        let (writer, plane) = (own[0].domain_space(), group.scop.space.tuple(TERM_LOOP));
        let depth = writer.dim(Dim::Set)?;
        let of_instance = |function: &Aff, space: &Space| {
            let shared = |at| if at < TERM_LOOP { space.coordinate(at) } else { space.constant(0) };
            function.pullback(&space.function(&(0..depth).map(shared).collect_vec()))
        };
        let position = own.each_ref().map(|subscript| of_instance(subscript, &plane));
        if !plane.function(&position).to_map().is_injective()? {
            return Ok(None);
        }
        let mut axes = Vec::new();
        for (at, subscript) in own.iter().enumerate() {
            for sign in [1, -1] {
                let counter = |member: &Member| {
                    (member.statement, of_instance(&subscript.scale(sign), &member.domain.space()))
                };
                let row = Row(group.members.iter().map(counter).collect());
                if group.allows(&row)? {
                    let operands = cells.iter().map(|cell| cell[at].scale(sign)).collect();
                    axes.push(Axis { row, operands });
                    break;
                }
            }
        }
        Ok(axes.try_into().ok())
    }

    pub fn tiles(&self) -> Tiles {
        vec![(self.down.row.clone(), SIDE), (self.across.row.clone(), SIDE)]
    }

    /// The code of one of those tiles.
    pub fn tile(&self, tile: &Group, lower: Lower) -> Result<Node> {
        let (down, across) = (&self.down.row, &self.across.row);
        let is_start = |id: &StatementId| {
            !self.terms.contains(id) && tile.edges.iter().all(|edge| edge.ends().1 != *id)
        };
        let members = tile.members.iter().map(|member| member.statement);
        let (starts, others): (Vec<_>, Vec<_>) = members.partition(is_start);
        let mut nodes = Vec::new();
        if !starts.is_empty() {
            nodes.push(lower(&cell_by_cell(&tile.only(&starts), &[down.clone(), across.clone()]))?);
        }

        let term = deps::counters(tile.scop.statement(self.terms[0])).at(TERM_LOOP);
        let term = Row(self.terms.iter().map(|&id| (id, term.clone())).collect());
        let leaves = Order::Sequence(self.terms.iter().map(|&id| Order::Leaf(id)).collect());
        let order = Order::nest(&[term.clone(), across.clone()], leaves);
        let ready = |rest: &mut Group, block, outer: &[Row]| {
            let inside = |ready: &Group| lower(&ready.with_order(order.clone()).only(&self.terms));
            self.take_ready(rest, block)?.map(|ready| ready.nest(outer, inside)).transpose()
        };
        let mut rest = tile.only(&others);
        nodes.extend(ready(&mut rest, (SIDE, SIDE), &[term.tiles(TERMS), down.clone()])?);
        rest = rest.enter(down)?;
        let mut row = Vec::from_iter(ready(&mut rest, (1, SIDE), &[])?);
        rest = rest.enter(&across.tiles(STRETCH))?;
        let mut stretch = Vec::from_iter(ready(&mut rest, (1, STRETCH), &[])?);
        stretch.push(cell_by_cell(&rest, std::slice::from_ref(across)).unchanged());
        row.push(Node::sequence(stretch).in_loop(LoopKind::Sequential));
        nodes.push(Node::sequence(row).in_loop(LoopKind::Sequential));
        Ok(Node::sequence(nodes))
    }

    /// Takes out of `rest`, a block of `height` by `width` cells, the terms that read only cells
    /// outside the block, provided that they then wait for nothing in it.
    fn take_ready<'g>(
        &self,
        rest: &mut Group<'g>,
        (height, width): (i64, i64),
    ) -> Result<Option<Group<'g>>> {
        let (terms, is_term) = (&rest.member(self.terms[0]).domain, |id| self.terms.contains(&id));
        let mut ready = terms.clone();
        for at in 0..self.down.operands.len() {
            let earlier = |axis: &Axis, size| {
                let block = |counter: &Aff| counter.scale_down(size).floor();
                block(&axis.operands[at]).lt_set(&block(axis.row.of(self.terms[0])))
            };
            let outside = earlier(&self.down, height).union(&earlier(&self.across, width));
            ready = ready.intersect(&outside).coalesce();
        }
        let is_harmless = |edge: &Edge| {
            let into = edge.relation.intersect_range(&ready);
            Ok(edge.dependence.kind == Kind::Commuting
                || into.is_empty()?
                || is_term(edge.ends().0) && into.is_subset(&ready.identity())?)
        };
        let incoming = rest.edges.iter().filter(|edge| is_term(edge.ends().1));
        if !incoming.try_all(is_harmless)? || ready.is_empty()? {
            return Ok(None);
        }
        let taken = rest.only(&self.terms).restricted(&self.terms, &ready)?;
        *rest = rest.restricted(&self.terms, &terms.subtract(&ready).coalesce())?;
        Ok(Some(taken))
    }
}

/// The group in the loops `rows` over cells, and within a cell as written.
fn cell_by_cell<'g>(group: &Group<'g>, rows: &[Row]) -> Group<'g> {
    let written = group.as_written().order;
    let (loops, body) = written.chain();
    let order =
        Order::nest(&[rows, loops.get(TERM_LOOP..).unwrap_or_default()].concat(), body.clone());
    let statements = order.statements();
    group.with_order(order).only(&statements)
}
