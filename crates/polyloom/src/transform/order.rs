//! The loops that remain to be placed. Unlike a schedule's bands, each stands alone with its own
//! counters, so that rewrites can reorder, tile and skew them.

use crate::model::scop::StatementId;
use crate::schedule::tree::Schedule;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result};
use std::collections::{BTreeMap, BTreeSet};

/// One loop: each statement's counter, as a function of its instance.
#[derive(Clone, Debug)]
pub struct Row(pub BTreeMap<StatementId, Aff>);

impl Row {
    pub fn of(&self, statement: StatementId) -> &Aff {
        &self.0[&statement]
    }

    fn map(&self, change: impl Fn(&Aff) -> Aff) -> Row {
        Row(self.0.iter().map(|(&id, counter)| (id, change(counter))).collect())
    }

    pub fn scaled(&self, factor: i64) -> Row {
        self.map(|counter| counter.scale(factor))
    }

    /// The loop over tiles of `size` iterations.
    pub fn tiles(&self, size: i64) -> Row {
        self.map(|counter| counter.scale_down(size).floor())
    }

    /// Whether the row is one function of the loops that two statements share.
    pub fn is_alike(&self, a: StatementId, b: StatementId) -> Result<bool> {
        let (a, b) = (self.of(a), self.of(b));
        let (own, other) = (a.dim(Dim::In)?, b.dim(Dim::In)?);
        a.add_dims(Dim::In, other.saturating_sub(own))
            .plain_is_equal(&b.add_dims(Dim::In, own.saturating_sub(other)))
    }

    pub fn plus(&self, other: &Row) -> Row {
        Row(self.0.iter().filter_map(|(&id, own)| Some((id, own.add(other.0.get(&id)?)))).collect())
    }
}

/// Perfectly nested loops that may be permuted freely, and what they enclose.
pub struct Band {
    pub rows: Vec<Row>,
    pub body: Order,
}

/// A legal order for a group's instances, within one iteration of the loops around it.
#[derive(Clone, Debug)]
pub enum Order {
    Loop(Row, Box<Order>),
    Sequence(Vec<Order>),
    Leaf(StatementId),
}

impl Order {
    /// The order of a schedule that lies in `depth` loops.
    pub fn of(schedule: &Schedule, depth: usize) -> Order {
        match schedule {
            Schedule::Band { width, body } => {
                let leaves = body.leaves();
                let row = |at| Row(leaves.iter().map(|(id, time)| (*id, time.at(at))).collect());
                Order::nest(
                    &(depth..depth + width).map(row).collect_vec(),
                    Order::of(body, depth + width),
                )
            }
            Schedule::Sequence(children) => {
                Order::Sequence(children.iter().map(|child| Order::of(child, depth)).collect())
            }
            Schedule::Leaf { statement, .. } => Order::Leaf(*statement),
        }
    }

    pub fn nest(rows: &[Row], body: Order) -> Order {
        rows.iter().rev().fold(body, |body, row| Order::Loop(row.clone(), Box::new(body)))
    }

    /// The perfectly nested loops at the top, and what they enclose.
    pub fn chain(&self) -> (Vec<Row>, &Order) {
        let (mut rows, mut body) = (Vec::new(), self);
        while let Order::Loop(row, inner) = body {
            rows.push(row.clone());
            body = inner;
        }
        (rows, body)
    }

    /// This order with the loop `row` around each run of its statements, so innermost. That is
    /// legal if the row carries nothing as the outermost loop.
    pub fn with_innermost(&self, row: &Row) -> Order {
        match self {
            Order::Loop(own, body) => Order::Loop(own.clone(), Box::new(body.with_innermost(row))),
            Order::Sequence(parts) if parts.iter().any(|part| !matches!(part, Order::Leaf(_))) => {
                Order::Sequence(parts.iter().map(|part| part.with_innermost(row)).collect())
            }
            straight => Order::Loop(row.clone(), Box::new(straight.clone())),
        }
    }

    /// Whether it holds statements and no loop.
    pub fn is_straight(&self) -> bool {
        match self {
            Order::Loop(..) => false,
            Order::Sequence(children) => children.iter().all(Order::is_straight),
            Order::Leaf(_) => true,
        }
    }

    pub fn statements(&self) -> Vec<StatementId> {
        match self {
            Order::Loop(_, body) => body.statements(),
            Order::Sequence(children) => children.iter().flat_map(Order::statements).collect(),
            Order::Leaf(statement) => vec![*statement],
        }
    }

    /// The order of some of the statements, if any of them is here.
    pub fn only(&self, kept: &BTreeSet<StatementId>) -> Option<Order> {
        match self {
            Order::Loop(row, body) => {
                let own = kept.iter().filter_map(|id| Some((*id, row.0.get(id)?.clone())));
                body.only(kept).map(|body| Order::Loop(Row(own.collect()), Box::new(body)))
            }
            Order::Sequence(children) => {
                let mut children =
                    children.iter().filter_map(|child| child.only(kept)).collect_vec();
                if children.len() > 1 { Some(Order::Sequence(children)) } else { children.pop() }
            }
            Order::Leaf(statement) => kept.contains(statement).then(|| self.clone()),
        }
    }
}
