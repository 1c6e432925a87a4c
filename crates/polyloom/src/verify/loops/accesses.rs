//! That a statement loads and stores what the plan says.
//!
//! Each generated value knows the node of the user's that it stands for. So an address is compared
//! with the cell of that node, and a store with the statement's own. An access that lies under fewer
//! tests than its node is one that the original may lack, and has to be safe to add.

use super::coverage::Reached;
use super::outline::{PlannedLeaf, body};
use super::point::Point;
use super::{Proof, Rejection, copies, require};
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr, ExprId, ExprKind, Stmt, StmtKind};
use crate::loops::speculation::Speculatable;
use crate::loops::{Atom, Code, Index, Op, Store, Value};
use crate::model::scop::Access;
use polyloom_isl::Result;

pub fn check(leaf: &PlannedLeaf, at: &Point, reached: Reached, code: &[Code]) -> Proof {
    let name = &leaf.statement.name;
    let Some(body) = body(leaf.statement) else {
        let is_copy = match (code, &leaf.cells[..]) {
            (
                [Code::Evaluate(Value { op: Op::Assign(None), operands, .. })],
                [(.., from), (.., to)],
            ) => {
                copies::is_moved(&operands[1], from, at)?
                    && copies::is_stored(&operands[0], to, at)?
            }
            _ => false,
        };
        require!(is_copy && reached == Reached::Exactly, "{name} does not copy its element home");
        return Ok(());
    };
    let mut nodes = Vec::new();
    note_statement(&body.code, &mut Vec::new(), &mut nodes);
    let rules = Speculatable::new(leaf.scop, leaf.statement);
    let mut check = Check {
        leaf,
        nodes,
        rules,
        has_spare_lanes: reached != Reached::Exactly,
        stored: Vec::new(),
    };
    check.statements(code, at, 0)?;
    let is_write = |node: &&Node| node.is_target && leaf.cell(node.expr.id).is_some();
    for write in check.nodes.iter().filter(is_write).map(|node| node.expr.id) {
        let is_stored = check.stored.contains(&write)
            || check.stored.iter().any(|&it| check.coincide(it, write));
        require!(is_stored, "{name} lacks one of its stores");
    }
    Ok(())
}

/// A node of the user's statement.
struct Node<'s> {
    expr: &'s Expr,
    is_target: bool,
    /// The branches, loops and operators that decide whether it is evaluated, outermost first.
    /// An operator has no statement.
    guards: Vec<Option<&'s Stmt>>,
}

fn note_statement<'s>(
    stmt: &'s Stmt,
    guards: &mut Vec<Option<&'s Stmt>>,
    nodes: &mut Vec<Node<'s>>,
) {
    let (certain, guarded): (Vec<&Expr>, Vec<&Expr>) = match &stmt.kind {
        StmtKind::Expr(only) | StmtKind::If(only, ..) => (vec![only], Vec::new()),
        StmtKind::Declare(_, assignments) => (assignments.iter().collect(), Vec::new()),
        StmtKind::For { condition, step, .. } => {
            (Vec::new(), condition.iter().chain(step).collect())
        }
        StmtKind::DoWhile(_, test) => (Vec::new(), vec![test]),
        _ => Default::default(),
    };
    certain.into_iter().for_each(|expr| note(expr, false, guards, nodes));
    let mut children = stmt.children();
    let first = match &stmt.kind {
        StmtKind::Block(body) | StmtKind::For { init: body, .. } => body.len(),
        _ => 0,
    };
    children.drain(..first).for_each(|child| note_statement(child, guards, nodes));
    guards.push(Some(stmt));
    guarded.into_iter().for_each(|expr| note(expr, false, guards, nodes));
    children.into_iter().for_each(|child| note_statement(child, guards, nodes));
    guards.pop();
}

fn note<'s>(
    expr: &'s Expr,
    is_target: bool,
    guards: &mut Vec<Option<&'s Stmt>>,
    nodes: &mut Vec<Node<'s>>,
) {
    nodes.push(Node { expr, is_target, guards: guards.clone() });
    let branches = matches!(
        expr.kind,
        ExprKind::Conditional(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
    );
    for (at, operand) in expr.operands().into_iter().enumerate() {
        let outer = guards.len();
        guards.extend((branches && at > 0).then_some(None));
        note(operand, at == 0 && syntax::target(expr).is_some(), guards, nodes);
        guards.truncate(outer);
    }
}

struct Check<'c> {
    leaf: &'c PlannedLeaf<'c>,
    nodes: Vec<Node<'c>>,
    rules: Speculatable<'c>,
    has_spare_lanes: bool,
    stored: Vec<ExprId>,
}

impl<'c> Check<'c> {
    /// `guards` counts the tests around the code.
    fn statements(&mut self, body: &[Code], at: &Point, guards: usize) -> Proof {
        body.iter().try_for_each(|code| match code {
            Code::Evaluate(value) | Code::DeclareVector(.., value) => {
                self.value(value, at, at, guards)
            }
            Code::Block(body) => self.statements(body, at, guards),
            Code::If(test, yes, no) => {
                self.value(test, at, at, guards)?;
                [yes, no].into_iter().try_for_each(|side| self.statements(side, at, guards + 1))
            }
            Code::While { test, step, body } => {
                test.iter()
                    .chain(step.as_deref())
                    .try_for_each(|it| self.value(it, at, at, guards + 1))?;
                self.statements(body, at, guards + 1)
            }
            Code::DoWhile(body, test) => {
                self.statements(body, at, guards + 1)?;
                self.value(test, at, at, guards + 1)
            }
            Code::Declare(_) | Code::Break | Code::Continue => Ok(()),
        })
    }

    /// `at` is `whole`, or one of its lanes.
    fn value(&mut self, value: &Value, whole: &Point, at: &Point, guards: usize) -> Proof {
        let name = &self.leaf.statement.name;
        match &value.op {
            Op::Result(result) => {
                let call = whole.call(result)?.filter(|_| guards == 0);
                let Some(call) = call else {
                    return Err(Rejection::Wrong(format!("`{result}` may be computed in vain")));
                };
                return self.value(call, whole, at, guards);
            }
            Op::Gather(vector) => {
                let lanes = value.operands.len();
                require!(
                    vector.lanes == lanes && at.lane(lanes).is_some(),
                    "a vector of {name} has the wrong length"
                );
                let mut lanes = value.operands.iter().enumerate();
                return lanes
                    .try_for_each(|(lane, it)| self.value(it, whole, &at.in_lane(lane), guards));
            }
            _ => self.replacement(value, whole, at, guards)?,
        }
        if let Some(target) = value.target() {
            self.store(target, at, guards)?;
        }
        let branches = value.op.branches();
        let mut operands = value.operands.iter().enumerate();
        operands.try_for_each(|(place, it)| {
            self.value(it, whole, at, guards + usize::from(branches && place > 0))
        })
    }

    /// A value is an address or an index where the plan gives one for its node, and nowhere else.
    fn replacement(&self, value: &Value, whole: &Point, at: &Point, guards: usize) -> Proof {
        let (leaf, name) = (self.leaf, &self.leaf.statement.name);
        // A spare lane must repeat the work of another, unless it works on padding.
        let lanes = |is_padded: bool| if self.has_spare_lanes && !is_padded { whole } else { at };
        if let Some(function) = value.origin.and_then(|node| leaf.value(node)) {
            let is_right =
                matches!(&value.op, Op::Index(index) if lanes(false).equals(index, function)?);
            require!(is_right, "an iterator of {name} has the wrong value");
        } else if let Some((access, cell)) = value.origin.and_then(|node| leaf.cell(node)) {
            let array = &leaf.scop.array(access.array).name;
            let is_dynamic =
                |index: &Index, node| self.is_dynamic(index, node, &value.operands, at);
            let is_right = cell.is_named_by(value, lanes(cell.is_padded), &is_dynamic)?;
            require!(is_right, "an address of `{array}` in {name} is not the plan's");
            let overreaches =
                self.has_spare_lanes && !cell.is_padded && matches!(value.op, Op::Vector(..));
            require!(!overreaches, "a spare lane of {name} reaches `{array}`");
            require!(
                access.writes || self.is_loaded_anyway(value, access, guards),
                "{name} loads `{array}` where the original does not, and the element may not exist"
            );
        } else {
            require!(!value.op.is_from_model(), "{name} has an access that the original lacks");
        }
        Ok(())
    }

    /// Whether the index is the value of a node: that node as an operand, or a part of it as an
    /// operand plus the rest as a function of time.
    fn is_dynamic(
        &self,
        index: &Index,
        node: ExprId,
        operands: &[Value],
        at: &Point,
    ) -> Result<bool> {
        let data = index.terms.iter().find(|(atom, _)| matches!(atom, Atom::Data { .. }));
        let Some((atom @ Atom::Data { operand, .. }, 1)) = data else { return Ok(false) };
        let Some(mut node) = self.node(Some(node)).map(|it| it.expr) else { return Ok(false) };
        let mut rest = at.function(&index.clone().plus(-1, &atom.clone().into()))?;
        while Some(node.id) != operands.get(*operand).and_then(origin) {
            let ExprKind::Binary(BinaryOp::Add, left, right) = &node.kind else { return Ok(false) };
            let mut parts = [(right, left), (left, right)].into_iter();
            let part =
                parts.find_map(|(counter, other)| Some((self.leaf.value(counter.id)?, other)));
            let Some((counter, other)) = part else { return Ok(false) };
            (rest, node) = (rest.sub(&counter.exact), other);
        }
        rest.intersect_domain(at.reached()).non_zero_set().is_empty()
    }

    fn is_loaded_anyway(&self, value: &Value, access: &Access, guards: usize) -> bool {
        let Some(node) = self.node(value.origin).filter(|_| access.conditional) else {
            return true;
        };
        let is_as_certain =
            |other: &Node| other.guards.len() <= guards && syntax::same(other.expr, node.expr);
        node.guards.len() <= guards
            || self.rules.allows(value)
            || self.nodes.iter().any(is_as_certain)
    }

    fn store(&mut self, target: &Value, at: &Point, guards: usize) -> Proof {
        let name = &self.leaf.statement.name;
        let node = self
            .node(target.origin)
            .filter(|it| it.is_target && !self.stored.contains(&it.expr.id));
        let Some(node) = node else {
            return Err(Rejection::Wrong(format!("{name} has a store that the original lacks")));
        };
        let id = node.expr.id;
        if let Some((access, cell)) = self.leaf.cell(id) {
            let array = &self.leaf.scop.array(access.array).name;
            let is_certain = node
                .guards
                .get(guards)
                .is_none_or(|lost| lost.is_some_and(|it| self.always_stores(it, id)));
            require!(
                is_certain || self.rules.may_store_anyway(target),
                "{name} stores `{array}` where the original does not, and that is not safe"
            );
            let is_total = access.commutes.is_some()
                && cell.coordinates.is_empty()
                && matches!(cell.store, Store::Promotion(_));
            let races = is_total && at.storage(cell.store).is_some_and(|it| at.is_shared(it));
            require!(!races, "concurrent iterations of {name} update one total of `{array}`");
        }
        require!(
            !at.has_lanes() || matches!(target.op, Op::Vector(..)),
            "{name} stores only one of its lanes"
        );
        self.stored.push(id);
        Ok(())
    }

    /// Whether every path through `stmt` assigns to the element of `write`.
    fn always_stores(&self, stmt: &Stmt, write: ExprId) -> bool {
        match &stmt.kind {
            StmtKind::Expr(expr) => {
                syntax::target(expr).is_some_and(|it| self.coincide(it.id, write))
            }
            StmtKind::If(_, yes, Some(no)) => {
                self.always_stores(yes, write) && self.always_stores(no, write)
            }
            StmtKind::Block(body) => body.iter().any(|inner| self.always_stores(inner, write)),
            _ => false,
        }
    }

    fn coincide(&self, a: ExprId, b: ExprId) -> bool {
        let access = |node| {
            self.leaf.cell(node).map(|it| it.0).filter(|it| it.affine_subscripts().is_some())
        };
        a == b || access(a).zip(access(b)).is_some_and(|(a, b)| self.rules.coincide(a, b))
    }

    fn node(&self, id: Option<ExprId>) -> Option<&Node<'c>> {
        self.nodes.iter().find(|node| Some(node.expr.id) == id)
    }
}

/// The node that a value stands for, behind any barrier or conversion of ours.
pub fn origin(value: &Value) -> Option<ExprId> {
    value.origin.or_else(|| origin(value.operands.first().filter(|_| value.op.is_generated())?))
}
