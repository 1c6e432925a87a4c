//! Statements part-way through being placed in loops: the loops already around them, the order
//! that remains, and the dependences that no loop has carried yet.
//!
//! The order always respects those dependences. So a row may be the next loop if none of them goes
//! back along it ([`Group::allows`]), and its iterations are independent if none goes forward
//! either ([`Group::carries`]).

use super::{Band, Fallible, Order, Row, retime};
use crate::deps::{Dependence, Dependences, Kind};
use crate::model::scop::{Access, Scop, Statement, StatementId};
use crate::plan::{Leaf, LoopKind, Node};
use crate::schedule::original;
use crate::schedule::tree::Schedule;
use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use polyloom_isl::{Aff, Dim, Map, MultiAff, Result, Set};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug)]
pub struct Member {
    pub statement: StatementId,
    pub domain: Set,
    /// Its counters in the loops around the group.
    pub time: Vec<Aff>,
}

#[derive(Clone, Debug)]
pub struct Edge<'a> {
    pub dependence: &'a Dependence,
    /// The pairs that fall in one iteration of the loops around the group.
    pub relation: Map,
}

impl Edge<'_> {
    pub fn ends(&self) -> (StatementId, StatementId) {
        (self.dependence.source.statement, self.dependence.target.statement)
    }

    /// The pairs whose counters in `row` stand in the relation `order`, a map on one coordinate.
    fn pairs(&self, row: &Row, order: impl Fn(Map) -> Map) -> Map {
        let (source, target) = self.ends();
        let (source, target) = (row.of(source).to_map(), row.of(target).to_map());
        let counters = order(source.space().range().map_from_set().universe_map());
        self.relation.intersect(&source.apply_range(&counters).apply_range(&target.reverse()))
    }

    pub fn goes_back(&self, row: &Row) -> Result<bool> {
        Ok(!self.pairs(row, |all| all.order_gt(Dim::In, 0, Dim::Out, 0)).is_empty()?)
    }

    pub fn goes_forward(&self, row: &Row) -> Result<bool> {
        Ok(!self.pairs(row, |all| all.order_lt(Dim::In, 0, Dim::Out, 0)).is_empty()?)
    }
}

#[derive(Clone, Debug)]
pub struct Group<'a> {
    pub scop: &'a Scop,
    /// In the order of the leaves.
    pub members: Vec<Member>,
    pub edges: Vec<Edge<'a>>,
    pub order: Order,
}

impl<'a> Group<'a> {
    pub fn new(scop: &'a Scop, dependences: &'a Dependences, schedule: &Schedule) -> Group<'a> {
        let order = Order::of(schedule, 0);
        let member = |id: StatementId| Member {
            statement: id,
            domain: scop.statement(id).domain.clone(),
            time: Vec::new(),
        };
        let mut by_ends: BTreeMap<_, Vec<Edge>> = BTreeMap::new();
        for dependence in &dependences.ordering {
            let edge = Edge { dependence, relation: dependence.relation.clone() };
            // Updates that commute may lose their edges, which must then stand for no other.
            let commuting = (dependence.kind == Kind::Commuting)
                .then_some((dependence.source, dependence.target));
            let known = by_ends.entry((edge.ends(), commuting)).or_default();
            if !known.iter().any(|known| known.relation.plain_is_equal(&edge.relation) == Ok(true))
            {
                known.push(edge);
            }
        }
        let members = order.statements().into_iter().map(member).collect();
        Group { scop, members, edges: by_ends.into_values().flatten().collect(), order }
    }

    pub fn statement(&self, member: &Member) -> &'a Statement {
        self.scop.statement(member.statement)
    }

    pub fn statements(&self) -> impl Iterator<Item = &'a Statement> {
        self.members.iter().map(|member| self.statement(member))
    }

    pub fn accesses(&self) -> impl Iterator<Item = &'a Access> {
        self.statements().flat_map(|statement| &statement.accesses)
    }

    /// The member for a statement of the group.
    pub fn member(&self, id: StatementId) -> &Member {
        self.members.iter().find(|it| it.statement == id).expect("the statement is in the group")
    }

    /// The number of loops around the group.
    pub fn depth(&self) -> usize {
        self.members.first().map_or(0, |member| member.time.len())
    }

    /// The group in another order, which must respect its edges.
    pub fn with_order(&self, order: Order) -> Group<'a> {
        Group { order, ..self.clone() }
    }

    /// The group in the order of the text, which is legal inside any loops.
    pub fn as_written(&self) -> Group<'a> {
        let kept = self.members.iter().map(|member| member.statement).collect();
        let order = Order::of(&original::schedule(self.scop), 0).only(&kept);
        self.with_order(order.unwrap_or(Order::Sequence(Vec::new())))
    }

    /// The group of these `members`, with only some `pairs` of each edge between them.
    fn narrowed(&self, members: Vec<Member>, pairs: impl Fn(&Edge) -> Map) -> Result<Group<'a>> {
        let edges = self.edges.iter().map(|edge| Edge { relation: pairs(edge), ..*edge });
        let edges = edges.try_filter(|edge| Ok(!edge.relation.is_empty()?))?;
        Ok(Group { scop: self.scop, members, edges, order: self.order.clone() })
    }

    /// The group within one iteration of `row`, which it must allow.
    pub fn enter(&self, row: &Row) -> Result<Group<'a>> {
        let members = self.members.iter().map(|member| member.inside(row)).collect();
        self.narrowed(members, |edge| edge.pairs(row, |all| all.equate(Dim::In, 0, Dim::Out, 0)))
    }

    pub fn enter_all(&self, rows: &[Row]) -> Result<Group<'a>> {
        rows.iter().try_fold(self.clone(), |group, row| group.enter(row))
    }

    /// Sequential loops `rows`, around what `inside` makes of the group within them.
    pub fn nest(&self, rows: &[Row], inside: impl Fn(&Group) -> Result<Node>) -> Result<Node> {
        Ok(retime::in_sequential_loops(inside(&self.enter_all(rows)?)?, rows.len()))
    }

    /// The leaves of a band that encloses no loop, without the loops around them.
    pub fn leaves(&self, Band { rows, body }: &Band) -> Result<Node> {
        Ok(self.enter_all(rows)?.with_order(body.clone()).unchanged())
    }

    /// One group for each part of a sequence, and otherwise the whole.
    pub fn parts(&self) -> Vec<Group<'a>> {
        match &self.order {
            Order::Sequence(parts) => parts.iter().map(|it| self.only(&it.statements())).collect(),
            _ => vec![self.clone()],
        }
    }

    /// Some of the statements, on their own.
    pub fn only(&self, statements: &[StatementId]) -> Group<'a> {
        let kept: BTreeSet<_> = statements.iter().copied().collect();
        let is_inside =
            |edge: &&Edge| kept.contains(&edge.ends().0) && kept.contains(&edge.ends().1);
        let members = self.members.iter().filter(|member| kept.contains(&member.statement));
        Group {
            scop: self.scop,
            members: members.cloned().collect(),
            edges: self.edges.iter().filter(is_inside).cloned().collect(),
            order: self.order.only(&kept).unwrap_or(Order::Sequence(Vec::new())),
        }
    }

    /// The instances that run while the counters of the loops around the group lie in `times`.
    pub fn during(&self, times: &Set) -> Result<Group<'a>> {
        let mut part = self.clone();
        let mut alive = Vec::new();
        for member in &mut part.members {
            member.domain = member.domain.intersect(&times.preimage(&member.counters())).coalesce();
            if !member.domain.is_empty()? {
                alive.push(member.statement);
            }
        }
        let part = part.only(&alive);
        let pairs =
            |edge: &Edge| edge.relation.intersect_domain(&part.member(edge.ends().0).domain);
        part.narrowed(part.members.clone(), pairs)
    }

    /// The group for the values of the parameters in `sizes`, and for all others.
    pub fn versions(&self, sizes: &Set) -> Result<(Group<'a>, Group<'a>)> {
        let times = self.scop.space.tuple(self.depth()).universe().intersect_params(sizes);
        Ok((self.during(&times)?, self.during(&times.complement())?))
    }

    /// The group with only these `instances` of some `statements`, which have one space.
    pub fn restricted(&self, statements: &[StatementId], instances: &Set) -> Result<Group<'a>> {
        let mut members = self.members.clone();
        for member in members.iter_mut().filter(|it| statements.contains(&it.statement)) {
            member.domain = instances.clone();
        }
        self.narrowed(members, |edge| {
            let mut pairs = edge.relation.clone();
            if statements.contains(&edge.ends().0) {
                pairs = pairs.intersect_domain(instances);
            }
            if statements.contains(&edge.ends().1) {
                pairs = pairs.intersect_range(instances);
            }
            pairs
        })
    }

    /// Whether `row` may be the next loop.
    pub fn allows(&self, row: &Row) -> Result<bool> {
        Ok(!self.edges.iter().try_any(|edge| edge.goes_back(row))?)
    }

    /// Whether `row`, which the group allows, carries a dependence as the next loop.
    pub fn carries(&self, row: &Row) -> Result<bool> {
        self.edges.iter().try_any(|edge| edge.goes_forward(row))
    }

    /// The outermost loops that remain, as many as form a band.
    pub fn band(&self) -> Result<Band> {
        let (rows, body) = self.order.chain();
        let mut width = rows.len().min(1);
        while width < rows.len() && self.allows(&rows[width])? {
            width += 1;
        }
        Ok(Band { rows: rows[..width].to_vec(), body: Order::nest(&rows[width..], body.clone()) })
    }

    /// The strongly connected components, in an order that is legal and otherwise the present one.
    /// Any runs of them may be distributed into loops of their own.
    pub fn components(&self) -> Vec<Vec<StatementId>> {
        let place: BTreeMap<_, _> =
            self.members.iter().enumerate().map(|(at, member)| (member.statement, at)).collect();
        let mut predecessors = DiGraph::<(), (), usize>::default();
        for _ in &self.members {
            predecessors.add_node(());
        }
        let arcs = self.edges.iter().map(|edge| (place[&edge.ends().1], place[&edge.ends().0]));
        predecessors.extend_with_edges(arcs.sorted().rev());
        // Tarjan's algorithm finishes a component only after all that it waits for.
        let statements = |nodes: Vec<NodeIndex<usize>>| {
            nodes.into_iter().sorted().map(|at| self.members[at.index()].statement).collect()
        };
        petgraph::algo::tarjan_scc(&predecessors).into_iter().map(statements).collect()
    }

    /// The loops that remain, as they are.
    pub fn unchanged(&self) -> Node {
        fn node(order: &Order, members: &[Member]) -> Node {
            match order {
                Order::Loop(row, body) => {
                    let inner = members.iter().map(|member| member.inside(row)).collect_vec();
                    node(body, &inner).in_loop(LoopKind::Sequential)
                }
                Order::Sequence(children) => {
                    Node::Sequence(children.iter().map(|child| node(child, members)).collect())
                }
                Order::Leaf(id) => {
                    let own = members.iter().filter(|member| member.statement == *id);
                    Node::sequence(own.map(|member| Node::Leaf(member.leaf())).collect())
                }
            }
        }
        node(&self.order, &self.members)
    }
}

impl Member {
    /// The member within the loop `row`, if that is one of its own.
    pub fn inside(&self, row: &Row) -> Member {
        let time = self.time.iter().chain(row.0.get(&self.statement)).cloned().collect();
        Member { statement: self.statement, domain: self.domain.clone(), time }
    }

    /// Each instance to its counters in the loops that have been placed.
    pub fn counters(&self) -> MultiAff {
        self.domain.space().function(&self.time)
    }

    /// The values of those counters at which it runs.
    pub fn times(&self) -> Set {
        self.domain.apply(&self.counters().to_map())
    }

    /// Those of the counters that count no tiles.
    pub fn plain_counters(&self) -> impl Iterator<Item = &Aff> {
        self.time.iter().filter(|counter| counter.dim(Dim::Div) == Ok(0))
    }

    /// The leaf inside all the loops that have been placed.
    pub fn leaf(&self) -> Leaf {
        Leaf::new(self.statement, &self.domain, &self.counters())
    }
}
