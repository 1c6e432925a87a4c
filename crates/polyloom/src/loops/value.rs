//! The code of a leaf: the user's statements with addresses in place of accesses, and the selects,
//! masks and vectors that it may be rewritten with.

use super::{Address, Index, Name, Register, RuntimeName, Simd, VectorType};
use crate::ir::region::{FunctionId, SymbolId};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprId, ExprKind, UnaryOp};
use crate::ir::types::{Integer, Rank, Type, TypeKind};
use itertools::Itertools;
use polyloom_isl::{Error, Result};
use std::rc::Rc;

#[derive(Clone, Debug)]
pub enum Code {
    Evaluate(Value),
    Declare(SymbolId),
    /// Declares a variable of the statement as a vector, with its value.
    DeclareVector(SymbolId, Rc<VectorType>, Value),
    Block(Vec<Code>),
    If(Value, Vec<Code>, Vec<Code>),
    While {
        test: Option<Value>,
        step: Option<Box<Value>>,
        body: Vec<Code>,
    },
    DoWhile(Vec<Code>, Value),
    Break,
    Continue,
}

#[derive(Clone, Debug)]
pub struct Value {
    pub op: Op,
    pub operands: Vec<Value>,
    /// Of a vector, the type of one lane.
    pub ty: Type,
    /// The node of the user's that it stands for.
    pub origin: Option<ExprId>,
    /// That node's text. It serves only while nothing in the value is generated.
    pub spelling: Option<Rc<str>>,
}

/// Flags, each with whether it must be set. Where any disagrees, the original skips the operation.
pub type Mask = Vec<(Name, bool)>;

/// Up to `Helper`, these are the nodes of [`ExprKind`].
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Integer(i128, Rc<str>),
    Constant(Rc<str>),
    Macro(Rc<str>),
    Variable(SymbolId),
    Subscript,
    Member {
        field: Rc<str>,
        arrow: bool,
    },
    Unary(UnaryOp),
    Binary(BinaryOp),
    Assign(Option<BinaryOp>),
    Step {
        up: bool,
        prefix: bool,
    },
    Conditional,
    Cast(Rc<str>),
    Library {
        name: Rc<str>,
        stores: bool,
    },
    Helper(FunctionId),

    /// An lvalue. Its operands are the subscripts that depend on data.
    Element(Address),
    /// In the value's type.
    Index(Index),
    /// The result of a call that was made before the loop.
    Result(Name),
    /// A cast to the value's type.
    Convert,
    /// A `?:` that evaluates both arms. The flag keeps the test, which is 0 or 1, for masks.
    Select(Option<Name>),
    /// An `&&` or `||` that evaluates both sides, which are 0 or 1. The flag keeps the first.
    Eager(BinaryOp, Option<Name>),
    /// Its operand where the mask holds, and this number elsewhere.
    Masked(Mask, i128),
    /// A call of a function of ours, which has no effect and cannot fail.
    Runtime(RuntimeName),
    /// Its operand, passed through a macro that keeps the compiler from fusing it with others.
    Barrier(RuntimeName),
    /// Its operand, in a form that the compiler cannot evaluate.
    Opaque,
    /// An lvalue of neighbouring elements, one per lane, from this address on.
    Vector(Address, Rc<VectorType>),
    /// A vector of its operands, one per lane.
    Gather(Rc<VectorType>),
    /// An operator on vectors, or on a vector and a scalar.
    Lanewise(BinaryOp),
    Register(Rc<Register>),
    Simd(Simd, Rc<VectorType>),
    /// An lvalue: one lane of a register.
    Lane,
    /// Its operand, a test that nearly always holds.
    Likely,
    /// Its operand, the test of a loop that usually runs so often.
    Trips(usize),
}

/// Whether two values are the same computation.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.op == other.op
            && self.operands == other.operands
            && (self.op != Op::Convert || self.ty.is_same_as(&other.ty))
    }
}

impl Op {
    pub fn of(self, operands: impl Into<Vec<Value>>, ty: &Type) -> Value {
        Value { op: self, operands: operands.into(), ty: ty.clone(), origin: None, spelling: None }
    }

    pub fn is_generated(&self) -> bool {
        use Op::*;
        self.is_from_model()
            || matches!(self, Result(_) | Convert | Select(_) | Eager(..) | Masked(..) | Runtime(_))
            || matches!(self, Barrier(_) | Opaque | Gather(_) | Lanewise(_))
            || matches!(self, Register(_) | Simd(..) | Lane | Likely | Trips(_))
    }

    /// Whether its first operand decides if the original evaluates the others.
    pub fn branches(&self) -> bool {
        use BinaryOp::{And, Or};
        matches!(self, Op::Conditional | Op::Select(_) | Op::Eager(..) | Op::Binary(And | Or))
    }

    /// Whether it stands for an access, or for a function of the iterators.
    pub fn is_from_model(&self) -> bool {
        matches!(self, Op::Element(_) | Op::Vector(..) | Op::Index(_))
    }
}

impl Value {
    /// The user's expression, with the nodes that `replace` gives a value for replaced.
    pub fn of(expr: &Expr, replace: &impl Fn(&Expr) -> Result<Option<Value>>) -> Result<Value> {
        if let Some(replacement) = replace(expr)? {
            return Ok(replacement);
        }
        let op = match &expr.kind {
            ExprKind::Integer(value, text) => Op::Integer(*value, text.clone()),
            ExprKind::Constant(text) => Op::Constant(text.clone()),
            ExprKind::Macro { name, .. } => Op::Macro(name.clone()),
            ExprKind::Variable(symbol) => Op::Variable(*symbol),
            ExprKind::Index(..) => Op::Subscript,
            ExprKind::Member { field, arrow, .. } => {
                Op::Member { field: field.clone(), arrow: *arrow }
            }
            ExprKind::Unary(op, _) => Op::Unary(*op),
            ExprKind::Binary(op, ..) => Op::Binary(*op),
            ExprKind::Assign(op, ..) => Op::Assign(*op),
            ExprKind::Step { up, prefix, .. } => Op::Step { up: *up, prefix: *prefix },
            ExprKind::Conditional(..) => Op::Conditional,
            ExprKind::Cast(name, _) => Op::Cast(name.clone()),
            ExprKind::Call(Callee::Pure(name) | Callee::Storing(name), _) => {
                Op::Library { name: name.clone(), stores: expr.stores() }
            }
            ExprKind::Call(Callee::Helper(id), _) => Op::Helper(*id),
            _ => return Err(Error::Failed("an expression is not normalized".into())),
        };
        let operands = expr.operands().into_iter().map(|operand| Value::of(operand, replace));
        let value = op.of(operands.collect::<Result<Vec<_>>>()?, &expr.ty);
        Ok(Value { origin: Some(expr.id), spelling: expr.spelling.clone(), ..value })
    }

    pub fn as_written(expr: &Expr) -> Result<Value> {
        Value::of(expr, &|_| Ok(None))
    }

    pub fn number(value: i128) -> Value {
        Op::Integer(value, value.to_string().into()).of([], &Value::int())
    }

    /// The type of a test.
    pub fn int() -> Type {
        Type::plain(TypeKind::Integer(Integer { rank: Rank::Int, signed: true, bits: 32 }))
    }

    pub fn assigned(self, op: Option<BinaryOp>, value: Value) -> Value {
        let ty = self.ty.clone();
        Op::Assign(op).of([self, value], &ty)
    }

    /// This value in the type `to`, if both are real numbers.
    pub fn converted(&self, to: &Type) -> Option<Value> {
        let is_real = |ty: &Type| matches!(ty.kind, TypeKind::Integer(_) | TypeKind::Float(_));
        (is_real(&self.ty) && is_real(to)).then(|| match self.ty.is_same_as(to) {
            true => self.clone(),
            // The user's name for the type may mean something else here.
            false => Op::Convert.of([self.clone()], &Type::plain(to.kind.clone())),
        })
    }

    /// This operation on the operands that `change` gives, and on its own where that gives none.
    /// `None` if nothing changes.
    pub fn with_operands(&self, change: impl FnMut(&Value) -> Option<Value>) -> Option<Value> {
        let changed = self.operands.iter().map(change).collect_vec();
        changed.iter().any(Option::is_some).then_some(())?;
        let operands = changed.into_iter().zip(&self.operands);
        let operands = operands.map(|(new, old)| new.unwrap_or_else(|| old.clone())).collect_vec();
        Some(self.op.clone().of(operands, &self.ty))
    }

    pub fn address(&self) -> Option<&Address> {
        match &self.op {
            Op::Element(address) | Op::Vector(address, _) => Some(address),
            _ => None,
        }
    }

    /// Its type, if it is a vector.
    pub fn vector(&self) -> Option<Rc<VectorType>> {
        match &self.op {
            Op::Vector(_, vector) | Op::Gather(vector) | Op::Simd(_, vector) => {
                Some(Rc::clone(vector))
            }
            Op::Register(register) => register.vector.clone(),
            Op::Lanewise(_) | Op::Unary(UnaryOp::Minus | UnaryOp::Complement) => {
                self.operands.iter().find_map(Value::vector)
            }
            _ => None,
        }
    }

    /// Its own coordinates, or the index that it is.
    pub fn indices(&self) -> &[Index] {
        match &self.op {
            Op::Index(index) => std::slice::from_ref(index),
            _ => self.address().map_or(&[], |it| &it.coordinates),
        }
    }

    pub fn indices_mut(&mut self) -> &mut [Index] {
        match &mut self.op {
            Op::Index(index) => std::slice::from_mut(index),
            Op::Element(address) | Op::Vector(address, _) => &mut address.coordinates,
            _ => &mut [],
        }
    }

    /// The integer that it is, if that is written out and no conversion changes it.
    pub fn as_constant(&self) -> Option<i128> {
        let number = match (&self.op, &self.operands[..]) {
            (Op::Integer(number, _), _) => *number,
            (Op::Unary(UnaryOp::Minus), [only]) => -only.as_constant()?,
            (Op::Cast(_) | Op::Convert, [only]) => only.as_constant()?,
            _ => return None,
        };
        self.ty.as_integer().filter(|it| (it.min()..=it.max()).contains(&number)).map(|_| number)
    }

    /// Whether writing it out a few times costs little.
    pub fn is_small(&self) -> bool {
        let mut size = 0;
        self.visit(&mut |it| size += usize::from(!it.operands.is_empty()));
        size <= 32
    }

    /// Shows `visit` this value, and then each below it.
    pub fn visit<'v>(&'v self, visit: &mut impl FnMut(&'v Value)) {
        visit(self);
        self.operands.iter().for_each(|operand| operand.visit(visit));
    }

    /// Whether it is an element of an array, and no scalar.
    pub fn is_in_array(&self) -> bool {
        self.address().is_some_and(|address| !address.coordinates.is_empty())
    }

    pub fn is_float(&self) -> bool {
        matches!(self.ty.kind, TypeKind::Float(_))
    }

    /// Whether it is 0 or 1 by its form.
    pub fn is_truth(&self) -> bool {
        use BinaryOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
        matches!(
            self.op,
            Op::Unary(UnaryOp::Not)
                | Op::Binary(Lt | Gt | Le | Ge | Eq | Ne | And | Or)
                | Op::Eager(..)
        )
    }

    /// What an assignment, `++` or `--` writes.
    pub fn target(&self) -> Option<&Value> {
        self.operands.first().filter(|_| matches!(self.op, Op::Assign(_) | Op::Step { .. }))
    }

    pub fn has_side_effects(&self) -> bool {
        self.any(&|it| it.target().is_some() || matches!(it.op, Op::Library { stores: true, .. }))
    }

    /// Whether it, or a value below it, passes the test.
    pub fn any(&self, test: &impl Fn(&Value) -> bool) -> bool {
        test(self) || self.operands.iter().any(|operand| operand.any(test))
    }

    /// Lets `change` alter every value below this one, and then this one.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Value)) {
        self.operands.iter_mut().for_each(|operand| operand.rewrite(change));
        change(self);
    }

    /// Makes this value the operand of `op`.
    pub fn wrap(&mut self, op: Op) {
        let inner = std::mem::replace(self, op.of([], &self.ty));
        self.operands.push(inner);
    }
}

impl Code {
    /// `body`, in a block if that is needed to end the scope of what it declares.
    pub fn scoped(body: Vec<Code>) -> Vec<Code> {
        match body.iter().any(|code| matches!(code, Code::Declare(_) | Code::DeclareVector(..))) {
            true => vec![Code::Block(body)],
            false => body,
        }
    }

    pub fn has_loop(&self) -> bool {
        match self {
            Code::Block(body) => body.iter().any(Code::has_loop),
            Code::If(_, yes, no) => yes.iter().chain(no).any(Code::has_loop),
            Code::While { .. } | Code::DoWhile(..) => true,
            _ => false,
        }
    }

    /// The outermost values in it, in the order of the text.
    pub fn values(&self) -> Vec<&Value> {
        fn all(body: &[Code]) -> impl Iterator<Item = &Value> {
            body.iter().flat_map(Code::values)
        }
        match self {
            Code::Evaluate(value) | Code::DeclareVector(.., value) => vec![value],
            Code::Block(body) => all(body).collect(),
            Code::If(test, yes, no) => [test].into_iter().chain(all(yes)).chain(all(no)).collect(),
            Code::While { test, step, body } => {
                test.iter().chain(step.as_deref()).chain(all(body)).collect()
            }
            Code::DoWhile(body, test) => all(body).chain([test]).collect(),
            Code::Declare(_) | Code::Break | Code::Continue => Vec::new(),
        }
    }

    /// [`Value::rewrite`] for all its values.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Value)) {
        let (values, inner): (Vec<&mut Value>, Vec<&mut Code>) = match self {
            Code::Evaluate(value) | Code::DeclareVector(.., value) => (vec![value], Vec::new()),
            Code::Block(body) => (Vec::new(), body.iter_mut().collect()),
            Code::If(test, yes, no) => (vec![test], yes.iter_mut().chain(no).collect()),
            Code::While { test, step, body } => {
                (test.iter_mut().chain(step.as_deref_mut()).collect(), body.iter_mut().collect())
            }
            Code::DoWhile(body, test) => (vec![test], body.iter_mut().collect()),
            Code::Declare(_) | Code::Break | Code::Continue => return,
        };
        values.into_iter().for_each(|value| value.rewrite(change));
        inner.into_iter().for_each(|code| code.rewrite(change));
    }
}
