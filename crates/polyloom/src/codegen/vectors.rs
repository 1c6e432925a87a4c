//! One action across all the lanes of a loop, in the vector types of GNU C.
//!
//! An operator on vectors computes in each lane what it computes on scalars, provided that it works
//! in the lanes' own type. Any other subtree is computed lane by lane, or once if the lanes agree.

use super::actions::{Coordinate, Job, Place, Run, Store};
use super::c::Stmt;
use super::printer::Printer;
use super::source::{Binding, binary_token};
use super::statement::Site;
use super::sum::Sum;

use crate::ir::tree::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
use crate::model::syntax;
use crate::plan::fits_lanes;
use itertools::Itertools;
use polyloom_isl::Result;
use std::cell::RefCell;

/// The vector types that a region uses.
#[derive(Default)]
pub struct VectorTypes(RefCell<Vec<(String, usize, String)>>);

impl VectorTypes {
    /// The name of the vector of this element type, if its arithmetic is that of the scalars.
    pub fn name(&self, printer: &Printer, element: &Type, lanes: usize) -> Option<String> {
        let specifier =
            element.specifier().filter(|_| fits_lanes(element) && lanes.is_power_of_two())?;
        let mut types = self.0.borrow_mut();
        if let Some((.., name)) =
            types.iter().find(|known| known.0 == specifier && known.1 == lanes)
        {
            return Some(name.clone());
        }
        let name = printer.fresh(&format!("{specifier}_x{lanes}"));
        types.push((specifier, lanes, name.clone()));
        Some(name)
    }

    pub fn declarations(self) -> Vec<Stmt> {
        let declare = |(element, lanes, name)| {
            let size = format!("__vector_size__({lanes} * sizeof({element}))");
            let traits = format!("__aligned__(sizeof({element})), __may_alias__, __unused__");
            Stmt::Declare(format!("typedef {element} {name} __attribute__(({size}, {traits}));"))
        };
        let types = self.0.into_inner().into_iter().map(declare).collect_vec();
        if types.is_empty() { types } else { for_gnu_c(types, Vec::new()) }
    }
}

/// `extended` for compilers with vector types, and `portable` for the others.
pub fn for_gnu_c(extended: Vec<Stmt>, portable: Vec<Stmt>) -> Vec<Stmt> {
    let directive = |text: &str| vec![Stmt::Directive(text.into())];
    let otherwise = if portable.is_empty() { Vec::new() } else { directive("#else") };
    [directive("#ifdef __GNUC__"), extended, otherwise, portable, directive("#endif")].concat()
}

/// The job for lanes `0..lanes` of the next counter, if it assigns to neighbouring elements.
pub fn job(site: Site, types: &VectorTypes, job: &Job, lanes: usize) -> Result<Option<Vec<Stmt>>> {
    let lanes_of = |place: &Place| {
        let element = &site.printer.scop.array(place.array).element;
        let vector = types.name(site.printer, element, lanes)?;
        Some(Lanes { site, count: lanes, element, vector, locals: Default::default() })
    };
    match job {
        Job::Fill { .. } => Ok(None),
        Job::Copy { from, to } => {
            let Some(lanes) = lanes_of(to) else { return Ok(None) };
            let Some(target) = lanes.neighbours(to, "")? else { return Ok(None) };
            let value = match lanes.neighbours(from, "const ")? {
                Some(vector) => Value::Vector(vector),
                None => lanes.gathered(|| site.lvalue(from, None))?,
            };
            Ok(Some(vec![Stmt::Line(lanes.assignment(&target, None, value))]))
        }
        Job::Run(run) => {
            let assignments = run.body.assignments().unwrap_or_default();
            let last = assignments.last().and_then(|last| run.place(last.operands()[0].id));
            last.and_then(lanes_of).map_or(Ok(None), |lanes| lanes.statements(run, &assignments))
        }
    }
}

/// C that binds like a prefix operator, and has the lanes' element type or their vector type.
enum Value {
    Scalar(String),
    Vector(String),
}

struct Lanes<'l> {
    site: Site<'l>,
    count: usize,
    element: &'l Type,
    vector: String,
    /// The statement's own variables, which are vectors here.
    locals: syntax::Symbols,
}

impl Lanes<'_> {
    fn each<T>(&self, print: impl Fn() -> Result<T>) -> Result<Vec<T>> {
        (0..self.count)
            .map(|lane| self.site.printer.with_counter(Sum::number(lane as i128), &print))
            .collect()
    }

    fn statements(mut self, run: &Run, assignments: &[&Expr]) -> Result<Option<Vec<Stmt>>> {
        let mut lines = Vec::new();
        for assignment in assignments {
            let ExprKind::Assign(op, target, value) = &assignment.kind else { return Ok(None) };
            let fits = op.is_none_or(|op| self.has_operator(op) && self.absorbs(&value.ty));
            if !fits
                || syntax::has_side_effects(value)
                || !self.is_element(&target.ty)
                || !self.can_use_locals(value)
            {
                return Ok(None);
            }
            let value = self.value(run, value)?;
            lines.push(match (run.place(target.id), &target.kind) {
                (Some(place), _) => match self.neighbours(place, "")? {
                    Some(target) => Stmt::Line(self.assignment(&target, *op, value)),
                    None => return Ok(None),
                },
                (None, ExprKind::Variable(symbol))
                    if op.is_none() && !self.locals.contains(symbol) =>
                {
                    self.locals.insert(*symbol);
                    let declared = format!(
                        "{} {}",
                        self.vector,
                        self.site.printer.scop.region.symbol(*symbol).name
                    );
                    Stmt::Declare(self.assignment(&declared, None, value))
                }
                _ => return Ok(None),
            });
        }
        Ok(Some(Stmt::scoped(lines)))
    }

    fn assignment(&self, target: &str, op: Option<BinaryOp>, value: Value) -> String {
        let value = match value {
            Value::Scalar(scalar) if op.is_none() => self.literal(&vec![scalar; self.count]),
            Value::Scalar(text) | Value::Vector(text) => text,
        };
        format!("{target} {}= {value};", op.map_or("", binary_token))
    }

    fn uses_locals(&self, expr: &Expr) -> bool {
        syntax::mentions(expr, &self.locals)
    }

    /// Whether only vector operators stand above the statement's own variables.
    fn can_use_locals(&self, expr: &Expr) -> bool {
        let is_vector = match expr.kind {
            ExprKind::Binary(op, ..) => self.has_operator(op),
            ExprKind::Unary(UnaryOp::Minus, _) | ExprKind::Variable(_) => true,
            _ => false,
        };
        let operands_can =
            || expr.operands().into_iter().all(|operand| self.can_use_locals(operand));
        !self.uses_locals(expr) || (is_vector && self.is_element(&expr.ty) && operands_can())
    }

    /// `expr`, if it is a widened read or a cast of one, as it is already held.
    fn widened(&self, run: &Run, expr: &Expr) -> Result<Option<Value>> {
        let read = match &expr.kind {
            ExprKind::Cast(_, read) if self.is_element(&expr.ty) => read,
            _ => expr,
        };
        let is_held = |place: &&Place| {
            self.site.memory.widened(place.store).is_some_and(|wide| self.is_element(wide))
        };
        let Some(place) = run.place(read.id).filter(is_held) else { return Ok(None) };
        Ok(Some(match self.neighbours(place, "const ")? {
            Some(vector) => Value::Vector(vector),
            None => self.gathered(|| self.site.lvalue(place, None))?,
        }))
    }

    fn value(&self, run: &Run, expr: &Expr) -> Result<Value> {
        if let Some(value) = self.widened(run, expr)? {
            return Ok(value);
        }
        let scalars = self.gathered(|| {
            let text =
                self.site.with_source(run, |source| source.expression(expr, Binding::Prefix))?;
            let cast = self.element.specifier().filter(|_| !self.is_element(&expr.ty));
            Ok(cast.map_or(text.clone(), |element| format!("({element}){text}")))
        })?;
        let scalars = match scalars {
            Value::Scalar(text) if self.uses_locals(expr) => Value::Vector(text),
            scalars => scalars,
        };
        if matches!(scalars, Value::Scalar(_)) || !self.is_element(&expr.ty) {
            return Ok(scalars);
        }
        if let Some(place) = run.place(expr.id) {
            return Ok(self.neighbours(place, "const ")?.map_or(scalars, Value::Vector));
        }
        let text = |operand| {
            self.value(run, operand).map(|(Value::Scalar(text) | Value::Vector(text))| text)
        };
        Ok(match &expr.kind {
            ExprKind::Binary(op, left, right) if self.has_operator(*op) => {
                Value::Vector(format!("({} {} {})", text(left)?, binary_token(*op), text(right)?))
            }
            ExprKind::Unary(UnaryOp::Minus, operand) => {
                Value::Vector(format!("(-{})", text(operand)?))
            }
            _ => scalars,
        })
    }

    fn gathered(&self, print: impl Fn() -> Result<String>) -> Result<Value> {
        let mut lanes = self.each(print)?;
        Ok(if lanes.iter().all_equal() {
            Value::Scalar(lanes.swap_remove(0))
        } else {
            Value::Vector(self.literal(&lanes))
        })
    }

    fn literal(&self, lanes: &[String]) -> String {
        format!("({}){{{}}}", self.vector, lanes.join(", "))
    }

    /// The place's lanes as one vector lvalue, if they follow each other in memory.
    fn neighbours(&self, place: &Place, qualifier: &str) -> Result<Option<String>> {
        let array = self.site.printer.scop.array(place.array);
        let is_dense =
            place.store != Store::Home || array.home.as_ref().is_some_and(|home| home.contiguous);
        let is_affine =
            place.coordinates.iter().all(|coordinate| matches!(coordinate, Coordinate::Affine(_)));
        if !is_dense
            || !is_affine
            || !place.suffix.is_empty()
            || !self.is_element(self.site.memory.widened(place.store).unwrap_or(&array.element))
        {
            return Ok(None);
        }
        let lanes = self.each(|| self.site.coordinates(place, None))?;
        let Some((last, outer)) = lanes[0].split_last() else { return Ok(None) };
        let expected = |lane: usize| [outer, &[last.clone().offset(lane as i128)]].concat();
        if lanes.iter().enumerate().any(|(lane, coordinates)| *coordinates != expected(lane)) {
            return Ok(None);
        }
        if let Some(register) = self.site.memory.register(place.store, &lanes[0]) {
            return Ok(Some(register));
        }
        let first =
            self.site.printer.with_counter(Sum::number(0), || self.site.lvalue(place, None))?;
        Ok(Some(format!("*({qualifier}{} *)&{first}", self.vector)))
    }

    fn is_element(&self, ty: &Type) -> bool {
        match (&ty.kind, &self.element.kind) {
            (TypeKind::Float(a), TypeKind::Float(b)) => a == b,
            (TypeKind::Integer(a), TypeKind::Integer(b)) => a == b,
            _ => false,
        }
    }

    /// Whether an operation between an element and a value of type `ty` works in the element type.
    fn absorbs(&self, ty: &Type) -> bool {
        match (&ty.kind, &self.element.kind) {
            (TypeKind::Float(other), TypeKind::Float(own)) => other <= own,
            (TypeKind::Integer(other), TypeKind::Integer(own)) => {
                other == own || other.bits < own.bits
            }
            (TypeKind::Integer(_), TypeKind::Float(_)) => true,
            _ => false,
        }
    }

    fn has_operator(&self, op: BinaryOp) -> bool {
        match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => true,
            BinaryOp::Div => self.element.as_integer().is_none(),
            BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => {
                self.element.as_integer().is_some()
            }
            _ => false,
        }
    }
}
