//! Fusion by rows: the stages of a pipeline share one loop over the rows of their images, whatever
//! loops the text puts around or inside that.
//!
//! ```c
//! for (c) for (y) for (x) t[c][y][x] = …;      for (y) {
//! for (x) for (y) s[x] += t[0][y + r][x];  →     for (c) for (x) t[c][y][x] = …;
//!                                                for (x) s[x] += t[0][y - 32 + r][x]; }
//! ```
//!
//! `axes` finds each statement's row, `shifts` its lag, and `body` the order within a row. Only one
//! dimension is fused, so the work is linear in the dependences. A loop that steps the whole
//! pipeline stays outside. Where the width of a window is a parameter, `windows` bounds it.

mod axes;
mod body;
mod shifts;
mod windows;

use crate::deps::{Dependences, Kind};
use crate::model::scop::{Scop, StatementId};
use crate::schedule::original;
use crate::schedule::tree::Schedule;
use crate::schedule::two_phase::Placement;
use crate::transform::{Edge, Fallible, Group, Order, Row};
use axes::{Axis, Images};
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};
use shifts::{Division, Reach};
use std::collections::BTreeMap;
use windows::Bound;

/// How a model's statements fall into loops over rows.
pub struct Fusion<'a> {
    scop: &'a Scop,
    dependences: &'a Dependences,
    rows: Axis,
    columns: Axis,
    /// The parameters for which the shifts hold.
    allowed: Set,
    /// The bounds of those that the model does not have yet.
    bounds: Vec<Bound>,
    /// Further values to leave out, at which a mirrored border reaches far into its image.
    too_far: Vec<Set>,
    reaches: Vec<Reach>,
    parts: Vec<Part<'a>>,
    /// Whether some temporary image passes from nest to nest within a row loop, and whether one
    /// does in any other way.
    pub rings_an_image: bool,
    pub keeps_an_image: bool,
}

/// Each group is in the order of the text.
enum Part<'a> {
    AsWritten(Group<'a>),
    Rows(Group<'a>, Axis),
    Outer(Row, Vec<Part<'a>>),
}

impl<'a> Fusion<'a> {
    /// `None` if the model has no images.
    pub fn find(scop: &'a Scop, dependences: &'a Dependences) -> Result<Option<Fusion<'a>>> {
        let Some(images) = Images::find(scop)? else { return Ok(None) };
        let mut are_sizes = windows::sizes(scop, images.last(), &images.coordinates)?;
        // An input may have a height of its own, which shows only once the rows are known.
        while let Some(fusion) = Fusion::of_sizes(scop, dependences, &images, &are_sizes)? {
            let bounded = fusion.bounds.iter().map(|it| it.0).unique();
            let heights = bounded.try_filter(|&at| windows::is_height(scop, &fusion.rows, at))?;
            if heights.is_empty() {
                return Ok(Some(fusion));
            }
            heights.into_iter().for_each(|at| are_sizes[at] = true);
        }
        Ok(None)
    }

    fn of_sizes(
        scop: &'a Scop,
        dependences: &'a Dependences,
        images: &Images,
        are_sizes: &[bool],
    ) -> Result<Option<Fusion<'a>>> {
        let Some((&column, others)) = images.coordinates.split_last() else { return Ok(None) };
        let group = Group::new(scop, dependences, &original::schedule(scop));
        // Of planes and rows, the rows are what a stencil reaches across.
        let axes: Vec<Axis> = others.iter().map(|&at| images.axis(at, are_sizes)).try_collect()?;
        let reached = axes.iter().filter(|_| axes.len() > 1).try_find_map(|axis| {
            Ok(group.edges.iter().try_any(|edge| crosses_rows(&group, axis, edge))?.then_some(axis))
        })?;
        let Some(rows) = reached.or(axes.first()).cloned() else { return Ok(None) };
        let bounds = windows::candidates(are_sizes);
        let mut fusion = Fusion {
            scop,
            dependences,
            rows,
            columns: images.axis(column, are_sizes)?,
            allowed: windows::within(scop, &bounds),
            bounds,
            too_far: Vec::new(),
            reaches: Vec::new(),
            parts: Vec::new(),
            rings_an_image: false,
            keeps_an_image: false,
        };
        if fusion.allowed.is_disjoint(&scop.context)? {
            (fusion.allowed, fusion.bounds) = (scop.space.universe(), Vec::new());
        }
        fusion.parts = fusion.parts(&group)?;
        fusion.drop_needless_bounds()?;
        Ok(Some(fusion))
    }

    /// The model with its windows bounded, if the fusion needs that.
    pub fn bounded(&self) -> Result<Option<(Scop, Dependences)>> {
        let assumed = || windows::assumed(self.scop, self.dependences, &self.bounds, &self.too_far);
        (!self.bounds.is_empty() || !self.too_far.is_empty()).then(assumed).transpose()
    }

    /// Whether the stages are more than plain stencils: a window's width is a parameter, or another
    /// loop moves from around a loop over rows into it, or a recurrence runs along a row.
    /// A transposition is left to the scheduler that can turn the whole space.
    pub fn reshapes(&self) -> Result<bool> {
        Ok((!self.bounds.is_empty() || self.parts.iter().try_any(|it| self.is_reshaped(it))?)
            && !axes::transposes(self.scop, &self.rows, &self.columns)?)
    }

    fn is_reshaped(&self, part: &Part) -> Result<bool> {
        match part {
            Part::AsWritten(_) => Ok(false),
            Part::Outer(_, parts) => parts.iter().try_any(|it| self.is_reshaped(it)),
            Part::Rows(group, rows) => {
                let is_chain = |edge: &Edge| {
                    let (source, target) = edge.ends();
                    Ok(source == target
                        && !crosses_rows(group, rows, edge)?
                        && crosses_rows(group, &self.columns, edge)?)
                };
                Ok(rows.values().any(|it| it.along.is_some_and(|at| at > group.depth()))
                    || group.edges.iter().try_any(is_chain)?)
            }
        }
    }

    /// The loops, and for each statement of a recurrence along rows, the level of its loop over
    /// rows. The windows must be [bounded](Fusion::bounded) already.
    pub fn placement(&self) -> Result<Placement> {
        let mut chains = BTreeMap::new();
        let order = self.order(&self.parts, &mut chains)?;
        let schedule = schedule(self.scop, &order, &mut Vec::new());
        let mut outer_loops = self.scop.statements.iter().map(|it| it.depth()).collect_vec();
        for (id, time) in schedule.leaves() {
            let Some(column) = self.columns.get(&id).and_then(|it| it.along) else { continue };
            let counters = time.outputs()?;
            let moving = (0..counters.len())
                .try_filter(|&at| counters[at].involves_dims(Dim::In, column, 1))?;
            let inside = moving.last().map_or(0, |at| counters.len() - 1 - at);
            outer_loops[id.0] = outer_loops[id.0].saturating_sub(inside);
        }
        Ok(Placement { schedule, blocked: Vec::new(), outer_loops, is_pipeline: true, chains })
    }

    fn order(&self, parts: &[Part], chains: &mut BTreeMap<StatementId, usize>) -> Result<Order> {
        let mut orders = Vec::new();
        for part in parts {
            orders.push(match part {
                Part::AsWritten(group) => group.order.clone(),
                Part::Outer(row, parts) => {
                    Order::Loop(row.clone(), self.order(parts, chains)?.into())
                }
                Part::Rows(group, rows) => {
                    let counters =
                        rows.iter().map(|(&id, it)| (id, it.function(self.scop.statement(id))));
                    let row = Row(counters.collect());
                    let stages =
                        body::stages(&group.enter(&row)?, group.depth(), rows, &self.columns)?;
                    let chained =
                        stages.iter().filter(|it| it.is_chain).map(|it| it.order.statements());
                    let dense =
                        chained.filter(|all| all.iter().all(|id| rows[id].slope.abs() == 1));
                    chains.extend(dense.flatten().map(|id| (id, group.depth())));
                    let body = Order::Sequence(stages.into_iter().map(|it| it.order).collect());
                    Order::Loop(row, body.into())
                }
            });
        }
        Ok(Order::Sequence(orders))
    }

    fn parts(&mut self, group: &Group<'a>) -> Result<Vec<Part<'a>>> {
        let (mut parts, mut run) = (Vec::new(), Vec::new());
        for nest in group.parts() {
            match &nest.order {
                Order::Loop(row, body) if self.stays_outside(group, &nest, row)? => {
                    self.fuse(group.only(&std::mem::take(&mut run)), &mut parts)?;
                    let inside = nest.enter(row)?.with_order(Order::clone(body));
                    parts.push(Part::Outer(row.clone(), self.parts(&inside)?));
                }
                _ => run.extend(nest.order.statements()),
            }
        }
        self.fuse(group.only(&run), &mut parts)?;
        Ok(parts)
    }

    /// Whether the outermost loop of a `nest` runs several stages, and either all of the group's or
    /// in an order that matters.
    fn stays_outside(&self, group: &Group, nest: &Group, row: &Row) -> Result<bool> {
        let depth = group.depth();
        let along = |axis: &Axis, id| axis.get(&id).and_then(|it: &axes::Position| it.along);
        let ids = nest.order.statements();
        let is_axis = |&id: &StatementId| {
            [&self.rows, &self.columns].iter().any(|it| along(it, id) == Some(depth))
        };
        let row_loop =
            |&id: &StatementId| Some(&self.scop.statement(id).position[..=along(&self.rows, id)?]);
        if ids.iter().any(is_axis) || ids.iter().filter_map(row_loop).all_equal() {
            return Ok(false);
        }
        let has_rows = |ids: &[StatementId]| ids.iter().filter_map(row_loop).count();
        Ok(has_rows(&ids) == has_rows(&group.order.statements()) || nest.carries(row)?)
    }

    fn fuse(&mut self, mut group: Group<'a>, parts: &mut Vec<Part<'a>>) -> Result<()> {
        while !group.members.is_empty() {
            let Division { before, fused, after, reaches, too_far, keeps_an_image } =
                shifts::divide(&group, &self.rows, &self.allowed)?;
            self.reaches.extend(reaches);
            self.too_far.extend(too_far);
            self.keeps_an_image |= keeps_an_image;
            let images = group.edges.iter().filter(|it| self.passes_an_image(group.depth(), it));
            for edge in images.collect_vec() {
                let (source, target) = edge.ends();
                let is_fused = fused.contains_key(&source) && fused.contains_key(&target);
                self.rings_an_image |= is_fused;
                self.keeps_an_image |= !(is_fused || after.contains(&source));
            }
            parts.extend((!before.is_empty()).then(|| Part::AsWritten(group.only(&before))));
            let members = group.only(&fused.keys().copied().collect_vec());
            let has_rows = fused.values().any(|it| it.along.is_some());
            parts.extend((!fused.is_empty()).then(|| match has_rows {
                true => Part::Rows(members, fused),
                false => Part::AsWritten(members),
            }));
            group = group.only(&after);
        }
        Ok(())
    }

    /// Whether a whole temporary image flows along the edge, from one nest to another.
    fn passes_an_image(&self, depth: usize, edge: &Edge) -> bool {
        let (source, target) = edge.ends();
        let moves = |axis: &Axis| axis.get(&source).is_some_and(|it| it.along.is_some());
        let shared = self.scop.statement(source).shared_loops(self.scop.statement(target));
        let row = self.rows.get(&source).and_then(|it| it.along).unwrap_or(depth);
        edge.dependence.kind == Kind::Flow
            && self.scop.array(edge.dependence.array).home.is_none()
            && moves(&self.rows)
            && moves(&self.columns)
            && shared <= row
    }

    fn drop_needless_bounds(&mut self) -> Result<()> {
        let (scop, reaches) = (self.scop, std::mem::take(&mut self.reaches));
        let anywhere = scop.space.universe();
        let mut reaches = reaches.into_iter().filter(|_| !self.bounds.is_empty());
        let reaches = reaches.by_ref().try_filter(|it| Ok(!it.holds(&anywhere)?))?;
        for bound in self.bounds.clone() {
            let others = self.bounds.iter().copied().filter(|it| *it != bound).collect_vec();
            let allowed = windows::within(scop, &others);
            if reaches.iter().try_all(|it| it.holds(&allowed))? {
                self.bounds = others;
            }
        }
        Ok(())
    }
}

/// Whether a value moves along the axis.
fn crosses_rows(group: &Group, axis: &Axis, edge: &Edge) -> Result<bool> {
    let (source, target) = edge.ends();
    if edge.dependence.kind != Kind::Flow
        || !axis.contains_key(&source)
        || !axis.contains_key(&target)
    {
        return Ok(false);
    }
    let distances = shifts::lead(group, axis, edge, 1);
    Ok(!distances.is_subset(&distances.fix(Dim::Set, 0, 0))?)
}

/// The order as a schedule, inside the loops `around`.
fn schedule<'o>(scop: &Scop, order: &'o Order, around: &mut Vec<&'o Row>) -> Schedule {
    match order {
        Order::Loop(row, body) => {
            around.push(row);
            let body = schedule(scop, body, around);
            around.pop();
            Schedule::band(1, body)
        }
        Order::Sequence(parts) => {
            Schedule::sequence(parts.iter().map(|it| schedule(scop, it, around)).collect())
        }
        &Order::Leaf(statement) => {
            let counters = around.iter().map(|row| row.of(statement).clone()).collect_vec();
            Schedule::Leaf {
                statement,
                time: scop.statement(statement).domain.space().function(&counters),
            }
        }
    }
}
