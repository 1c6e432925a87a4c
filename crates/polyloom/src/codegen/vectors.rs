//! One action across all the lanes of a loop, in the vector types of GNU C.
//!
//! An operator on vectors computes in each lane what it computes on scalars, provided that it works
//! in the lanes' own type. Any other subtree is computed lane by lane, or once if the lanes agree.

use super::actions::{Coordinate, Execution, Job, Location};
use super::statement::Site;
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
use crate::loops::{Code, Index, Op, Store, Value, VectorType};
use itertools::Itertools;
use polyloom_isl::Result;
use std::rc::Rc;

/// The job for lanes `0..lanes` of the next counter, if it assigns to neighbouring elements.
pub fn job(site: Site, job: &Job, lanes: usize) -> Result<Option<Vec<Code>>> {
    let lanes_of = |location: &Location| {
        let vector =
            site.memory.vector_type(&site.indexer.scop.array(location.array).element, lanes)?;
        Some(Lanes { site, vector, locals: Default::default() })
    };
    match job {
        Job::Fill { .. } | Job::Transfer(..) => Ok(None),
        Job::Copy { from, to } => {
            let Some(lanes) = lanes_of(to) else { return Ok(None) };
            let Some(target) = lanes.neighbours(to, None)? else { return Ok(None) };
            let value = lanes.broadcast(lanes.elements(from, None)?);
            Ok(Some(vec![Code::Evaluate(target.assigned(None, value))]))
        }
        Job::Run(run) => {
            let assignments = run.body.assignments().unwrap_or_default();
            let last = assignments.last().and_then(|last| run.location(last.operands()[0].id));
            last.and_then(lanes_of).map_or(Ok(None), |lanes| lanes.statements(run, &assignments))
        }
    }
}

/// A value in the lanes' element type or in their vector type.
enum Lanewise {
    Scalar(Value),
    Vector(Value),
}

struct Lanes<'l> {
    site: Site<'l>,
    vector: Rc<VectorType>,
    /// The statement's own variables, which are vectors here.
    locals: syntax::Symbols,
}

impl Lanewise {
    fn into_value(self) -> Value {
        let (Lanewise::Scalar(value) | Lanewise::Vector(value)) = self;
        value
    }
}

impl Lanes<'_> {
    fn each(&self, lower: impl Fn() -> Result<Value>) -> Result<Vec<Value>> {
        let lanes = (0..self.vector.lanes).map(|lane| Index::number(lane as i128));
        lanes.map(|lane| self.site.indexer.with_counter(lane, &lower)).collect()
    }

    fn statements(mut self, run: &Execution, assignments: &[&Expr]) -> Result<Option<Vec<Code>>> {
        let mut code = Vec::new();
        for assignment in assignments {
            let ExprKind::Assign(op, target, value) = &assignment.kind else { return Ok(None) };
            if !op.is_none_or(|op| self.has_operator(op) && self.absorbs(&value.ty))
                || syntax::has_side_effects(value)
                || !self.is_element(&target.ty)
                || !self.can_use_locals(value)
            {
                return Ok(None);
            }
            let value = self.value(run, value)?;
            let value = if op.is_none() { self.broadcast(value) } else { value.into_value() };
            code.push(match (run.location(target.id), &target.kind) {
                (Some(location), _) => match self.neighbours(location, Some(target))? {
                    Some(target) => Code::Evaluate(target.assigned(*op, value)),
                    None => return Ok(None),
                },
                (None, ExprKind::Variable(symbol))
                    if op.is_none() && self.locals.insert(*symbol) =>
                {
                    Code::DeclareVector(*symbol, Rc::clone(&self.vector), value)
                }
                _ => return Ok(None),
            });
        }
        Ok(Some(Code::scoped(code)))
    }

    fn broadcast(&self, value: Lanewise) -> Value {
        match value {
            Lanewise::Scalar(scalar) => self.gather(vec![scalar; self.vector.lanes]),
            Lanewise::Vector(vector) => vector,
        }
    }

    fn gather(&self, lanes: Vec<Value>) -> Value {
        Op::Gather(Rc::clone(&self.vector)).of(lanes, &self.vector.element)
    }

    /// Whether only vector operators stand above the statement's own variables.
    fn can_use_locals(&self, expr: &Expr) -> bool {
        let is_vector = match expr.kind {
            ExprKind::Binary(op, ..) => self.has_operator(op),
            ExprKind::Unary(UnaryOp::Minus, _) | ExprKind::Variable(_) => true,
            _ => false,
        };
        let operands_can = || expr.operands().into_iter().all(|it| self.can_use_locals(it));
        !syntax::mentions(expr, &self.locals)
            || (is_vector && self.is_element(&expr.ty) && operands_can())
    }

    fn value(&self, run: &Execution, expr: &Expr) -> Result<Lanewise> {
        // A widened read, or a cast of one, is already held in the lanes' type.
        let read = match &expr.kind {
            ExprKind::Cast(_, read) if self.is_element(&expr.ty) => read,
            _ => expr,
        };
        let is_held = |it: &&Location| self.site.is_widened(it) && self.holds_elements(it);
        if let Some(location) = run.location(read.id).filter(is_held) {
            return self.elements(location, Some(read));
        }
        let scalars = self.gathered(|| {
            let mut value = self.site.value(run, expr)?;
            value.rewrite(&mut |part| self.site.shield(part));
            Ok(if self.is_element(&expr.ty) {
                value
            } else {
                Op::Convert.of([value], &self.vector.element)
            })
        })?;
        let scalars = match scalars {
            Lanewise::Scalar(value) if syntax::mentions(expr, &self.locals) => {
                Lanewise::Vector(value)
            }
            scalars => scalars,
        };
        if matches!(scalars, Lanewise::Scalar(_)) || !self.is_element(&expr.ty) {
            return Ok(scalars);
        }
        if let Some(location) = run.location(expr.id) {
            return Ok(self.neighbours(location, Some(expr))?.map_or(scalars, Lanewise::Vector));
        }
        let op = match expr.kind {
            _ if run.value(expr.id).is_some() => return Ok(scalars),
            ExprKind::Binary(op, ..) if self.has_operator(op) => Op::Lanewise(op),
            ExprKind::Unary(UnaryOp::Minus, _) => Op::Unary(UnaryOp::Minus),
            _ => return Ok(scalars),
        };
        let operands = expr.operands().into_iter().map(|it| Ok(self.value(run, it)?.into_value()));
        Ok(Lanewise::Vector(op.of(operands.collect::<Result<Vec<_>>>()?, &expr.ty)))
    }

    fn gathered(&self, lower: impl Fn() -> Result<Value>) -> Result<Lanewise> {
        let mut lanes = self.each(lower)?;
        Ok(match lanes.iter().all_equal() {
            true => Lanewise::Scalar(lanes.swap_remove(0)),
            false => Lanewise::Vector(self.gather(lanes)),
        })
    }

    fn element(&self, location: &Location, node: Option<&Expr>) -> Result<Value> {
        Ok(Value { origin: node.map(|node| node.id), ..self.site.element(location, None)? })
    }

    fn elements(&self, location: &Location, node: Option<&Expr>) -> Result<Lanewise> {
        match self.neighbours(location, node)? {
            Some(vector) => Ok(Lanewise::Vector(vector)),
            None => self.gathered(|| self.element(location, node)),
        }
    }

    /// The location's lanes as one vector lvalue, if they follow each other in memory.
    fn neighbours(&self, location: &Location, node: Option<&Expr>) -> Result<Option<Value>> {
        let home = &self.site.indexer.scop.array(location.array).home;
        let is_dense =
            location.store != Store::Home || home.as_ref().is_some_and(|it| it.contiguous);
        let is_affine = location.coordinates.iter().all(|it| matches!(it, Coordinate::Affine(_)));
        if !is_dense || !is_affine || !location.suffix.is_empty() || !self.holds_elements(location)
        {
            return Ok(None);
        }
        let lanes = self.each(|| self.element(location, node))?;
        let addresses = lanes.iter().filter_map(Value::address).collect_vec();
        let Some((last, outer)) = addresses[0].coordinates.split_last() else { return Ok(None) };
        let expected = |lane| [outer, &[last.clone().offset(lane)]].concat();
        let follow = addresses.iter().zip(0..).all(|(it, lane)| it.coordinates == expected(lane));
        let op = Op::Vector(addresses[0].clone(), Rc::clone(&self.vector));
        Ok(follow.then(|| Value { op, ..lanes[0].clone() }))
    }

    fn holds_elements(&self, location: &Location) -> bool {
        let own = &self.site.indexer.scop.array(location.array).element;
        self.is_element(self.site.memory.find(location.store).map_or(own, |(_, it)| &it.element))
    }

    fn is_element(&self, ty: &Type) -> bool {
        ty.is_same_as(&self.vector.element)
    }

    /// Whether an operation between an element and a value of type `ty` works in the element type.
    fn absorbs(&self, ty: &Type) -> bool {
        match (&ty.kind, &self.vector.element.kind) {
            (TypeKind::Float(other), TypeKind::Float(own)) => other <= own,
            (TypeKind::Integer(other), TypeKind::Integer(own)) => {
                other == own || other.bits < own.bits
            }
            (TypeKind::Integer(_), TypeKind::Float(_)) => true,
            _ => false,
        }
    }

    fn has_operator(&self, op: BinaryOp) -> bool {
        let is_integer = self.vector.element.as_integer().is_some();
        match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => true,
            BinaryOp::Div => !is_integer,
            BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => is_integer,
            _ => false,
        }
    }
}
