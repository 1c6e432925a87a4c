//! The translation phase: offsets for given linear parts, one dimension of the common space at a
//! time, outermost first.
//!
//! At each level the statements are aligned, divided among consecutive loops where a dependence
//! forbids fusion, and shifted within each loop. Every bound on a distance is exact for the pairs
//! that the levels above left tied, and those that this level leaves tied go to the next. So a
//! translation that reaches its leaves is legal.

mod align;
mod link;
mod nests;
mod shift;

use super::graph::{Edge, Graph};
use super::matrix::Matrix;
use crate::deps::Kind;
use crate::model::scop::{Afterwards, StatementId};
use crate::options::Goal;
use crate::schedule::algebra::{Vector, combine, common_multiple, content, is_zero, scaled, unit};
use crate::schedule::components::{labels, strong};
use crate::schedule::tree::Schedule;
use align::{REACH, align};
use itertools::Itertools;
use link::{Link, Range, affine};
use polyloom_isl::{MultiAff, Result, Set};
use std::collections::BTreeSet;

/// The iterations that a loop is taken to have when live values are compared.
const TYPICAL_EXTENT: f64 = 1000.0;

pub struct Translation<'a> {
    pub schedule: Schedule,
    /// The dependences that kept loops of different nests apart.
    pub blocking: Vec<&'a Edge>,
    /// An estimate of the temporary values that are live at once.
    pub live: f64,
}

/// Places `vertices`, which are sorted, under their `linear` parts. `None` if it finds no legal
/// offsets.
pub fn translate<'a>(
    graph: &'a Graph,
    vertices: &[usize],
    linear: &[Matrix],
    goal: Goal,
) -> Result<Option<Translation<'a>>> {
    let height = linear.first().map_or(0, |matrix| matrix.rows.len());
    let place = |vertex: usize| vertices.partition_point(|&other| other < vertex);
    let edges = graph.edges_within(vertices).into_iter().map(|at| &graph.edges[at]);
    // Links that point back in the text come last, so that no statement slips an iteration of a
    // loop that it shares with the others.
    let edges = edges.sorted_by_key(|edge| (edge.kind == Kind::Input, edge.target < edge.source));
    let links = edges.map(|edge| Link::new(edge, place(edge.source), place(edge.target))).collect();
    let members = vertices.iter().zip(integral(linear)).map(|(&vertex, outer)| {
        let loops = &graph.vertices[vertex];
        let padded =
            outer.into_iter().map(|row| [row, vec![0; loops.depth() - loops.outer]].concat());
        let local =
            (loops.outer..loops.depth()).map(|at| unit(loops.depth(), at, loops.directions[at]));
        Member { vertex, rows: padded.chain(local).collect(), time: Vec::new() }
    });
    let mut translator = Translator { graph, goal, height, blocking: Vec::new(), live: 0.0 };
    let schedule = translator.place(Nest { members: members.collect(), links }, 0)?;
    let Translator { blocking, live, .. } = translator;
    Ok(schedule.map(|schedule| Translation { schedule, blocking, live }))
}

/// The rows of each matrix, with every dimension scaled to the smallest whole numbers.
fn integral(linear: &[Matrix]) -> Vec<Vec<Vector>> {
    let scale = common_multiple(linear.iter().map(|matrix| matrix.denominator));
    let whole =
        |it: &Matrix| it.rows.iter().map(|row| scaled(scale / it.denominator, row)).collect();
    let mut all: Vec<Vec<Vector>> = linear.iter().map(whole).collect();
    for level in 0..all.first().map_or(0, Vec::len) {
        let common = content(all.iter().flat_map(|rows| &rows[level]));
        all.iter_mut().flat_map(|rows| &mut rows[level]).for_each(|entry| *entry /= common);
    }
    all
}

/// Statements that share the loops above a level, and the links that those leave between them.
#[derive(Default)]
struct Nest<'a> {
    members: Vec<Member>,
    links: Vec<Link<'a>>,
}

struct Member {
    vertex: usize,
    /// The linear part of each level: the common space, then the local loops.
    rows: Vec<Vector>,
    /// The slope and offset of each loop so far.
    time: Vec<(Vector, Vector)>,
}

struct Translator<'a> {
    graph: &'a Graph<'a>,
    goal: Goal,
    height: usize,
    blocking: Vec<&'a Edge>,
    live: f64,
}

impl Nest<'_> {
    fn cycles(&self) -> Vec<Vec<usize>> {
        let ordering = self.links.iter().filter(|link| link.orders());
        strong(self.members.len(), &ordering.map(|link| (link.source, link.target)).collect_vec())
    }

    /// Whether no member has a loop at these levels.
    fn is_flat(&self, levels: std::ops::Range<usize>) -> bool {
        let rows =
            self.members.iter().flat_map(|it| it.rows.iter().take(levels.end).skip(levels.start));
        rows.into_iter().all(|row| is_zero(row))
    }
}

impl<'a> Translator<'a> {
    fn place(&mut self, mut nest: Nest<'a>, mut level: usize) -> Result<Option<Schedule>> {
        if nest.is_flat(level..usize::MAX) {
            return self.leaves(&nest);
        }
        if nest.is_flat(level..self.height) {
            level = level.max(self.height);
        }
        let row = |member: &Member| {
            let depth = self.graph.vertices[member.vertex].depth();
            member.rows.get(level).cloned().unwrap_or_else(|| vec![0; depth])
        };
        let rows = nest.members.iter().map(row).collect_vec();
        for link in &mut nest.links {
            link.slope = [scaled(-1, &rows[link.source]), rows[link.target].clone()].concat();
            link.range = Range::default();
        }
        let (cycles, parameters) = (nest.cycles(), self.graph.scop.parameters.len());
        let Some(offsets) = align(&cycles, &mut nest.links, parameters)? else { return Ok(None) };
        for (member, time) in nest.members.iter_mut().zip(rows.into_iter().zip(offsets)) {
            member.time.push(time);
        }
        let mut loops = Vec::new();
        for fused in self.divide_far(nest, level) {
            let innermost = fused.is_flat(level + 1..self.height);
            if level >= self.height || (innermost && self.goal == Goal::Speed) {
                loops.extend(self.divide_stages(fused)?);
            } else {
                loops.push(fused);
            }
        }
        let loops = loops.into_iter().map(|fused| self.fuse(fused, level));
        Ok(loops.collect::<Result<Option<Vec<_>>>>()?.map(Schedule::sequence))
    }

    /// Statements with no loop left, in an order that respects their links.
    fn leaves(&self, nest: &Nest) -> Result<Option<Schedule>> {
        let cycles = nest.cycles();
        if cycles.len() < nest.members.len() || nest.links.iter().any(|it| it.source == it.target) {
            return Ok(None);
        }
        let leaves = cycles.iter().map(|cycle| {
            let member = &nest.members[cycle[0]];
            Ok(Schedule::Leaf { statement: StatementId(member.vertex), time: self.time(member)? })
        });
        Ok(Some(Schedule::sequence(leaves.collect::<Result<_>>()?)))
    }

    fn time(&self, member: &Member) -> Result<MultiAff> {
        let domain = &self.graph.statement(member.vertex).domain;
        let counters = member.time.iter().map(|(slope, offset)| affine(domain, slope, offset));
        Ok(domain.space().function(&counters.collect::<Result<Vec<_>>>()?))
    }

    /// Divides a nest where fusion would delay a statement by more than a constant. For speed, a
    /// link that wraps around divides it too, as it would only cost the loop its parallelism.
    fn divide_far(&mut self, whole: Nest<'a>, level: usize) -> Vec<Nest<'a>> {
        let fusable = whole.links.iter().map(|link @ Link { range, .. }| {
            let wraps = range.most.is_none() && link.edge.optimum == 0 && self.goal == Goal::Speed;
            range.least.is_some_and(|least| least >= -REACH) && !wraps
        });
        let fusable = fusable.collect_vec();
        // For speed, stages are not meant to share the innermost of several loops.
        let innermost = level > 0 && whole.is_flat(level + 1..self.height);
        let wanted = level < self.height && !(innermost && self.goal == Goal::Speed);
        let (parts, cut) = divide(whole, &fusable);
        for (edge, fusable) in cut {
            self.count_live(edge, self.height.saturating_sub(level), 1);
            if wanted && !fusable && edge.kind != Kind::Input && self.graph.crosses_nests(edge) {
                self.blocking.push(edge);
            }
        }
        parts
    }

    /// Divides an innermost loop so that only pointwise statements with equal bounds share one.
    fn divide_stages(&self, whole: Nest<'a>) -> Result<Vec<Nest<'a>>> {
        let members = &whole.members;
        let mut known: Vec<Option<Set>> = vec![None; members.len()];
        let mut times = |at: usize| -> Result<Set> {
            let domain = &self.graph.statement(members[at].vertex).domain;
            let times = match known[at].take() {
                Some(times) => times,
                None => domain
                    .intersect_params(&self.graph.scop.context)
                    .apply(&self.time(&members[at])?.to_map()),
            };
            Ok(known[at].insert(times).clone())
        };
        let mut fusable = Vec::new();
        for link in &whole.links {
            let pointwise =
                link.source != link.target && !link.stencil && link.range == Range::ZERO;
            fusable.push(pointwise && times(link.source)?.is_equal(&times(link.target)?)?);
        }
        Ok(divide(whole, &fusable).0)
    }

    /// One loop around all the members, each shifted as close to its producers as is legal.
    fn fuse(&mut self, mut nest: Nest<'a>, level: usize) -> Result<Option<Schedule>> {
        if nest.is_flat(level..usize::MAX) {
            nest.members.iter_mut().for_each(|member| drop(member.time.pop()));
            return self.leaves(&nest);
        }
        let gaps = nest.links.iter().filter_map(Link::gap).collect_vec();
        let Some(shifts) = shift::fuse(nest.members.len(), &gaps) else { return Ok(None) };
        let offsets = shift_members(&mut nest.members, &shifts);
        let mut stencils = BTreeSet::new();
        let mut tied = Vec::new();
        for mut link in nest.links {
            let range = link.range.shifted(shifts[link.target] - shifts[link.source]);
            let remains = range.least == Some(0) || !link.orders();
            if range != Range::ZERO && link.orders() {
                stencils.insert((link.source, link.target));
                let below = self.height.saturating_sub(level + usize::from(range.most.is_some()));
                self.count_live(link.edge, below, range.most.unwrap_or(1));
                if remains {
                    let offset = combine(1, &offsets[link.target], -1, &offsets[link.source]);
                    link.tighten(&offset)?;
                }
            }
            if remains {
                tied.push(link);
            }
        }
        for link in &mut tied {
            link.stencil = level < self.height && stencils.contains(&(link.source, link.target));
        }
        let body = self.place(Nest { members: nest.members, links: tied }, level + 1)?;
        Ok(body.map(|body| Schedule::band(1, body)))
    }

    /// Counts the values that an edge keeps for `iterations` of a loop with `levels` inside it.
    fn count_live(&mut self, edge: &Edge, levels: usize, iterations: i64) {
        let array = self.graph.scop.array(edge.array);
        if edge.kind == Kind::Flow && (array.home.is_none() || array.afterwards != Afterwards::Live)
        {
            let levels = levels.min(edge.directions.dimension() - edge.optimum);
            self.live += iterations as f64 * TYPICAL_EXTENT.powi(levels as i32);
        }
    }
}

/// Adds the shifts to the members' last offsets, and returns those. The first member's is zero, so
/// that the loop counts as that statement's did.
fn shift_members(members: &mut [Member], shifts: &[i64]) -> Vec<Vector> {
    let mut offsets: Vec<Vector> = Vec::new();
    let mut origin = None;
    for ((_, offset), shift) in members.iter_mut().filter_map(|it| it.time.last_mut()).zip(shifts) {
        let constant = offset.len() - 1;
        offset[constant] += shift;
        let origin = origin.get_or_insert_with(|| offset.clone());
        *offset = combine(1, offset, -1, origin);
        offsets.push(offset.clone());
    }
    offsets
}

/// The consecutive loops of a level, and the edges between them with whether each was fusable.
fn divide<'a>(whole: Nest<'a>, fusable: &[bool]) -> (Vec<Nest<'a>>, Vec<(&'a Edge, bool)>) {
    let groups = nests::divide(&whole.cycles(), &whole.links, fusable);
    let group_of = labels(whole.members.len(), &groups);
    let mut parts = groups.iter().map(|_| Nest::default()).collect_vec();
    let mut place = Vec::new();
    for (member, &group) in whole.members.into_iter().zip(&group_of) {
        place.push(parts[group].members.len());
        parts[group].members.push(member);
    }
    let mut cut = Vec::new();
    for (mut link, &fusable) in whole.links.into_iter().zip(fusable) {
        if group_of[link.source] != group_of[link.target] {
            cut.push((link.edge, fusable));
        } else if fusable || link.orders() {
            let part = &mut parts[group_of[link.source]];
            (link.source, link.target) = (place[link.source], place[link.target]);
            part.links.push(link);
        }
    }
    (parts, cut)
}
