//! Statements that share the loops found so far, and the dependences that those leave open.
//!
//! A scheduler recurses on groups. It divides one into components that run in sequence, or finds a
//! band for it and goes on with the group below that band. It ends at one statement with no edge.

use super::edge::{self, Edge};
use super::row::{Hyperplane, Row};
use super::sizes::Sizes;
use crate::deps::Dependences;
use crate::model::scop::{Scop, Statement, StatementId};
use crate::schedule::Failure;
use crate::schedule::algebra::{Kernel, Vector, unit};
use crate::schedule::components;
use crate::schedule::tree::Schedule;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Error, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// A loop with at most this many iterations is a filter's window or a pixel's channels.
const SHORT: i64 = 8;

#[derive(Clone, Debug)]
pub struct Member {
    pub id: StatementId,
    /// The counters of the loops found so far.
    time: Vec<Aff>,
    /// The directions in which instances can differ and still have the same time.
    pub free: Kernel,
    /// Per iterator, how many values it takes, if a constant bounds that.
    pub extents: Vec<Option<i64>>,
}

impl Member {
    fn new(scop: &Scop, id: StatementId) -> Result<Member> {
        let domain = scop.statement(id).domain.intersect_params(&scop.context);
        let depth = scop.statement(id).depth();
        // Rows must tell instances apart outside the context too, where plans still describe them.
        let whole = &scop.statement(id).domain;
        let free = if whole.is_empty()? {
            Kernel::of(depth, Kernel::whole(depth).basis())
        } else {
            let equalities = whole.affine_hull().relaxation()?.equalities;
            Kernel::of(depth, equalities.iter().map(|form| &form[1 + scop.parameters.len()..]))
        };
        let extents = (0..depth).map(|at| {
            let values = domain.coordinate_range(at).ok()??;
            values.end().checked_sub(*values.start())?.checked_add(1)
        });
        Ok(Member { id, time: Vec::new(), free, extents: extents.collect() })
    }

    /// How many more independent rows its time needs.
    pub fn missing(&self) -> usize {
        self.free.basis().len()
    }

    pub fn is_short(&self, iterator: usize) -> bool {
        self.extents[iterator].is_some_and(|extent| extent <= SHORT)
    }

    /// How many of the missing rows can do without the short loops.
    pub fn missing_long(&self) -> usize {
        let long = |(at, &entry): (usize, &i64)| if self.is_short(at) { 0 } else { entry };
        let without_short = |vector: &Vector| vector.iter().enumerate().map(long).collect_vec();
        let (depth, projected) = (self.extents.len(), self.free.basis().iter().map(without_short));
        depth - Kernel::of(depth, projected).basis().len()
    }

    /// This member with the freedom that is left under `band`. Its time stays as it is.
    pub fn narrowed(&self, band: &[Hyperplane]) -> Result<Member> {
        let mut rows = band.iter().map(|plane| &plane[&self.id].iterators);
        let free = rows.try_fold(self.free.clone(), |free, row| free.narrowed(row));
        Ok(Member { free: free.ok_or(Error::Overflow)?, ..self.clone() })
    }
}

#[derive(Clone, Debug)]
pub struct Group<'a> {
    pub scop: &'a Scop,
    pub sizes: Rc<Sizes>,
    /// In the order of the text.
    pub members: Vec<Member>,
    /// The dependences between members that have distance 0 in every loop found so far.
    pub edges: Vec<Rc<Edge>>,
    /// Likewise, pairs that need no order but gain from being close.
    pub shared_reads: Vec<Rc<Edge>>,
}

impl<'a> Group<'a> {
    /// The whole region, in no loop yet.
    pub fn new(scop: &'a Scop, deps: &Dependences) -> Result<Group<'a>> {
        let ids = scop.statement_ids().sorted_by_key(|&id| &scop.statement(id).position);
        let members = ids.map(|id| Member::new(scop, id)).try_collect()?;
        let sizes = Rc::new(Sizes::of(scop)?);
        let edges = edge::ordering(deps, &sizes)?;
        Ok(Group { scop, sizes, members, edges, shared_reads: Vec::new() })
    }

    /// How many parameters rows and generators have, sizes included.
    pub fn parameters(&self) -> usize {
        self.scop.parameters.len() + self.sizes.count()
    }

    pub fn function(&self, row: &Row, statement: &Statement) -> Aff {
        self.sizes.literal(row).function(statement)
    }

    /// The counter of one of the statement's loops in the text.
    fn original_row(&self, statement: &Statement, level: usize) -> Row {
        let step = if statement.loops[level].counts_down { -1 } else { 1 };
        let iterators = unit(statement.depth(), level, step);
        Row { constant: 0, parameters: vec![0; self.parameters()], iterators }
    }

    pub fn ids(&self) -> BTreeSet<StatementId> {
        self.members.iter().map(|member| member.id).collect()
    }

    pub fn statements(&self) -> impl Iterator<Item = (StatementId, &'a Statement)> {
        self.members.iter().map(|member| (member.id, self.scop.statement(member.id)))
    }

    pub fn select(&self, ids: &BTreeSet<StatementId>) -> Group<'a> {
        let inside = |edges: &[Rc<Edge>]| {
            let joins = |edge: &&Rc<Edge>| ids.contains(&edge.source) && ids.contains(&edge.target);
            edges.iter().filter(joins).cloned().collect()
        };
        let members = self.members.iter().filter(|it| ids.contains(&it.id)).cloned().collect();
        let (edges, shared_reads) = (inside(&self.edges), inside(&self.shared_reads));
        Group { scop: self.scop, sizes: Rc::clone(&self.sizes), members, edges, shared_reads }
    }

    /// The strongly connected components, in the legal order that is closest to the text.
    pub fn components(&self) -> Vec<Group<'a>> {
        self.parts(components::strong(self.members.len(), &self.arcs()))
    }

    /// The parts that no dependence joins.
    pub fn islands(&self) -> Vec<Group<'a>> {
        self.parts(components::connected(self.members.len(), self.arcs()))
    }

    /// The ends of the edges, by their places among the members.
    fn arcs(&self) -> Vec<(usize, usize)> {
        let place: BTreeMap<_, _> = self.members.iter().map(|member| member.id).zip(0..).collect();
        self.edges.iter().map(|edge| (place[&edge.source], place[&edge.target])).collect()
    }

    fn parts(&self, places: Vec<Vec<usize>>) -> Vec<Group<'a>> {
        let ids = |part: Vec<usize>| part.into_iter().map(|at| self.members[at].id).collect();
        places.into_iter().map(|part| self.select(&ids(part))).collect()
    }

    /// What is left to schedule inside the loops of `band`.
    pub fn below(&self, band: &[Hyperplane]) -> Result<Group<'a>> {
        let counters = self.statements().map(|(id, statement)| {
            (id, band.iter().map(|plane| self.function(&plane[&id], statement)).collect())
        });
        self.inside(&counters.collect(), |edge| {
            if band.iter().any(|plane| edge.is_satisfied_by(plane)) {
                Some(false)
            } else {
                band.iter().all(|plane| edge.lies_in(plane)).then_some(true)
            }
        })
    }

    /// What is left to schedule inside loops with these counters, which may hold divisions.
    pub fn below_counters(&self, counters: &BTreeMap<StatementId, Vec<Aff>>) -> Result<Group<'a>> {
        self.inside(counters, |_| None)
    }

    /// `stays` may know that all of an edge stays open, or none of it.
    fn inside(
        &self,
        counters: &BTreeMap<StatementId, Vec<Aff>>,
        stays: impl Fn(&Edge) -> Option<bool>,
    ) -> Result<Group<'a>> {
        let time = |id| self.scop.statement(id).domain.space().function(&counters[&id]);
        let open = |edges: &[Rc<Edge>]| -> Result<Vec<Rc<Edge>>> {
            let parts = edges.iter().map(|edge| match stays(edge) {
                Some(all) => Ok(Vec::from_iter(all.then(|| Rc::clone(edge)))),
                None => edge.tied(&time(edge.source), &time(edge.target), &self.sizes),
            });
            parts.flatten_ok().collect()
        };
        let mut members = self.members.clone();
        for member in &mut members {
            for counter in &counters[&member.id] {
                let terms = counter.coefficients()?;
                if !terms.divides() {
                    member.free = member.free.narrowed(&terms.inputs).ok_or(Error::Overflow)?;
                }
                member.time.push(counter.clone());
            }
        }
        let (edges, shared_reads) = (open(&self.edges)?, open(&self.shared_reads)?);
        Ok(Group { scop: self.scop, sizes: Rc::clone(&self.sizes), members, edges, shared_reads })
    }

    /// The rest of the schedule, if this is one statement that no dependence constrains: its own
    /// loops, as far as its time needs them.
    pub fn unconstrained(&self) -> Result<Option<Schedule>> {
        let ([member], []) = (&self.members[..], &self.edges[..]) else { return Ok(None) };
        let statement = self.scop.statement(member.id);
        let (mut free, mut time) = (member.free.clone(), member.time.clone());
        for row in (0..statement.depth()).map(|level| self.original_row(statement, level)) {
            if free.rising(&row.iterators).is_some() {
                free = free.narrowed(&row.iterators).ok_or(Error::Overflow)?;
                time.push(self.function(&row, statement));
            }
        }
        let time = statement.domain.space().function(&time).checked()?;
        Ok(Some(Schedule::band(member.missing(), Schedule::Leaf { statement: member.id, time })))
    }

    /// The outermost loop of the text that carries an open dependence.
    ///
    /// Open dependences follow the order of the text, and none has a distance in the loops around
    /// this one, so it is legal. A group with a cycle has such a loop: without one, every edge
    /// would lead forward in the text.
    pub fn original_loop(&self) -> std::result::Result<Hyperplane, Failure> {
        let pairs = self.statements().zip(self.statements().skip(1).chain(self.statements()));
        let shared = pairs.map(|((_, a), (_, b))| a.shared_loops(b)).min().unwrap_or(0);
        for level in 0..shared {
            for edge in &self.edges {
                let same_iteration = edge.relation.equate(Dim::In, level, Dim::Out, level);
                if !edge.relation.is_subset(&same_iteration)? {
                    let row = |statement| self.original_row(statement, level);
                    return Ok(self.statements().map(|(id, text)| (id, row(text))).collect());
                }
            }
        }
        let names = self.statements().map(|(_, statement)| &statement.name).join(", ");
        Err(Failure::NoSchedule(format!("no loop orders the dependences among {names}")))
    }
}
