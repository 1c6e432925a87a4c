//! The polyhedral model of a region: instances, accesses, the original order and the assumptions.
//!
//! Every tuple is anonymous, and every set, map and function has all of [`Scop::parameters`], in
//! that order. Relations are kept per statement or pair of statements, never in unions.

pub mod assumptions;
mod certainty;
mod display;
mod fields;
pub mod formula;
mod memo;
pub mod neighbours;
pub mod reduction;
mod scaling;

pub use formula::Formula;

use crate::diag::Span;
use crate::ir::region::{Region, SymbolId};
use crate::ir::syntax;
use crate::ir::syntax::is_pointer;
use crate::ir::tree::{Expr, ExprId, ExprKind, Stmt, StmtKind};
use crate::ir::types::Type;
use assumptions::Assumption;
use itertools::Itertools;
use polyloom_isl::{Map, PwAff, Set, Space};
use reduction::Operator;
use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct Scop {
    pub region: Rc<Region>,
    /// The space of the parameters.
    pub space: Space,
    pub parameters: Vec<Parameter>,
    /// The parameter values for which the model holds. Outside them the original is undefined, or
    /// an assumption fails and the original loops run. It leaves out the ranges of C's types.
    pub context: Set,
    pub arrays: Vec<Array>,
    /// In the order of the text.
    pub statements: Vec<Statement>,
    pub assumptions: Vec<Assumption>,
    /// Variables that are no array of the model, iterators above all, but are read after the region.
    pub final_values: Vec<FinalValue>,
    pub memo: Rc<memo::Memo>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StatementId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ArrayId(pub usize);

/// An integer that is fixed while the region runs. Where the assumptions hold, its magnitude is
/// at most 2^[`PARAMETER_BITS`].
#[derive(Clone, Debug, Default)]
pub struct Parameter {
    /// A C identifier that is its name in isl, and is the user's where it has one.
    pub name: String,
    /// It yields the integer on entry to the region, and is defined whenever the original is.
    pub value: Formula,
    /// Its value in this build for a macro, or 0 where a range starts. Only estimates may use it.
    pub known_value: Option<i64>,
    /// Whether the value takes floating-point arithmetic that the original might not do.
    pub may_raise: bool,
    /// The names of the parameters whose product it is, if it is one. Only estimates may use them.
    pub factors: Vec<String>,
}

/// Leaves generated bounds 2^15 of headroom in 64 bits.
pub const PARAMETER_BITS: u32 = 48;

/// Storage that overlaps no other array's where either is written. A scalar that the region writes
/// is an array of rank 0; one that it only reads is no array, and stands in the text.
#[derive(Clone, Debug)]
pub struct Array {
    /// For people; not unique, and not always an identifier.
    pub name: String,
    pub symbol: Option<SymbolId>,
    /// Of an array without a home, the user's variable whose values it holds.
    pub stands_for: Option<SymbolId>,
    pub element: Type,
    /// The number of coordinates in an access's relation.
    pub rank: usize,
    /// Where the user's program keeps it. An array with no home needs storage from the plan: a
    /// variable declared inside the region is one, with a leading coordinate per enclosing loop.
    pub home: Option<Home>,
    /// The declared length in each coordinate, as a function of the parameters, where it is known.
    pub extents: Vec<Option<PwAff>>,
    pub afterwards: Afterwards,
}

/// Whether what the region leaves in an array may be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Afterwards {
    Live,
    Dead,
    /// Dead if the region reads no element before writing it: only its next run could look.
    DeadUnlessLiveIn,
}

/// Where the user's program keeps the elements of an array.
#[derive(Clone, Debug)]
pub struct Home {
    pub element: Lvalue,
    /// Whether elements that differ by one in the last coordinate are neighbours in memory.
    pub contiguous: bool,
    /// Whether the elements may be kept elsewhere. Not so where an access names part of one, or a
    /// helper or an expression that `codegen` does not rewrite reads the array.
    pub movable: bool,
}

/// An lvalue whose subscripts are left open, such as `image->rows[…][…].re`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lvalue {
    pub variable: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// One pair of brackets, which takes the next subscripts, one per stride, and holds the sum
    /// of their products.
    Brackets(Vec<Stride>),
    /// The element that `*` and `->` imply.
    First,
    Field(Rc<str>),
    /// The conversion of a pointer to the type with this name.
    Cast(Rc<str>),
}

/// The fields that an access selects from an element, such as `.re`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields(pub Vec<Rc<str>>);

/// A constant times a product of parameters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stride {
    pub constant: i64,
    pub parameters: Vec<usize>,
}

/// The unit of scheduling: a C statement with no control flow that the model follows. It may hold
/// conditions and loops that depend on data.
#[derive(Clone, Debug)]
pub struct Statement {
    /// The user's label, or `S1`, `S2`, … in the order of the text.
    pub name: String,
    pub span: Span,
    /// The statement of the region's own model that this one is, or is a part of.
    pub origin: StatementId,
    /// The enclosing loops, outermost first. Coordinate k of an instance is loop k's iterator.
    pub loops: Vec<SourceLoop>,
    /// The place in the text at each depth: one more than there are loops. Two statements share
    /// loop k if they agree up to and including position k.
    pub position: Vec<usize>,
    pub domain: Set,
    /// One instance reads before it writes.
    pub accesses: Vec<Access>,
    pub work: Work,
}

#[derive(Clone, Debug)]
pub struct SourceLoop {
    pub iterator: String,
    pub counts_down: bool,
    /// The magnitude of its step.
    pub stride: i128,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Work {
    Source(Rc<Body>),
    /// Copies access 0 to access 1. Each instance takes home what the same instance of the origin
    /// left for the code after the region, through the origin's access of this index. It has the
    /// origin's loops, and comes after every other statement in the order of the text.
    WriteBack(usize),
}

/// A statement's code. It prints as written, except for the nodes in `values` and in accesses;
/// those cover every use of an iterator, and of a variable of the region that it does not declare.
#[derive(Debug)]
pub struct Body {
    /// Never a `Declare` at the top: the initializer of a modelled variable is an assignment.
    pub code: Stmt,
    /// Nodes whose value is a function of the instance.
    pub values: Vec<(ExprId, PwAff)>,
}

#[derive(Clone, Debug)]
pub struct Access {
    /// The lvalue in the body. Absent for what a helper reads, and in a write-back.
    pub node: Option<ExprId>,
    pub array: ArrayId,
    /// A write that may leave part of its relation unwritten (it is conditional or its subscript
    /// depends on data), or that the same instance may read back, also counts as a read. So every
    /// write kills, and there are no may-writes.
    pub reads: bool,
    pub writes: bool,
    /// Whether data decides if it happens, so that its relation may leave the array's bounds.
    pub conditional: bool,
    /// One per coordinate that the home's brackets take, or per coordinate where there is no home.
    pub subscripts: Vec<Subscript>,
    pub suffix: Fields,
    /// Each instance to the elements that it may touch.
    pub relation: Map,
    /// For estimates, where a subscript is not affine: whether each iterator seems to pick the row.
    /// Iterators beyond the end do not.
    pub changes_row: Vec<bool>,
    /// In a plan's model: the access is part of an update that may run before or after any other
    /// of this operator. The region's own model has none.
    pub commutes: Option<Operator>,
}

#[derive(Clone, Debug)]
pub enum Subscript {
    /// Defined on at least the relation's domain.
    Affine(PwAff),
    /// The value of this node of the body.
    Dynamic(ExprId),
    /// Not recovered: the access prints as written, and its array is not movable.
    Opaque,
}

/// `variable = value` on leaving the region, for the parameters in the value's domain. To a pointer
/// the value is added.
#[derive(Clone, Debug)]
pub struct FinalValue {
    pub variable: SymbolId,
    pub value: PwAff,
}

impl Scop {
    /// The statements that lie in the most loops, which do most of the work.
    pub fn deepest(&self) -> Vec<&Statement> {
        self.statements.iter().max_set_by_key(|statement| statement.depth())
    }

    pub fn statement(&self, id: StatementId) -> &Statement {
        &self.statements[id.0]
    }

    pub fn array(&self, id: ArrayId) -> &Array {
        &self.arrays[id.0]
    }

    /// Whether some test at run time keeps the original loops in the program.
    pub fn needs_fallback(&self) -> bool {
        self.assumptions.iter().any(|it| it.test.needs_fallback())
    }

    /// Whether the way to an array's elements leads through a pointer that lies in memory.
    pub fn has_loaded_base(&self, id: ArrayId) -> bool {
        let array = self.array(id);
        let Some((home, symbol)) = array.home.as_ref().zip(array.symbol) else { return false };
        let (steps, symbol) = (&home.element.steps, self.region.symbol(symbol));
        let before = steps.iter().rposition(|it| it.as_brackets().is_some()).unwrap_or(0);
        let mut pointers = symbol.ty.levels().filter(|it| is_pointer(it));
        let has_field = steps[..before].iter().any(|it| matches!(it, Step::Field(_)));
        match symbol.storage.is_automatic() {
            true => has_field && before > 1 || pointers.nth(1).is_some(),
            false => has_field || pointers.next().is_some(),
        }
    }

    /// Where an array is declared, or the region for one that polyloom made.
    pub fn declaration(&self, array: &Array) -> Span {
        array.symbol.map_or(self.region.span, |symbol| self.region.symbol(symbol).span)
    }

    pub fn statement_ids(&self) -> impl Iterator<Item = StatementId> + use<> {
        (0..self.statements.len()).map(StatementId)
    }

    pub fn array_ids(&self) -> impl Iterator<Item = ArrayId> + use<> {
        (0..self.arrays.len()).map(ArrayId)
    }
}

impl Stride {
    pub const ONE: Stride = Stride { constant: 1, parameters: Vec::new() };
}

impl Step {
    pub fn as_brackets(&self) -> Option<&[Stride]> {
        if let Step::Brackets(strides) = self { Some(strides) } else { None }
    }
}

impl Lvalue {
    /// The lvalue in C. `index` gives what stands in each pair of brackets.
    pub fn filled(&self, mut index: impl FnMut(&[Stride]) -> String) -> String {
        use formula::Operator::{Field, Index};
        let filled =
            self.steps.iter().fold(Formula::from(&*self.variable), |base, step| match step {
                Step::Brackets(strides) => Formula::new(Index, [base, (*index(strides)).into()]),
                Step::First => Formula::new(Index, [base, 0.into()]),
                Step::Field(name) => base.under(Field(name.clone())),
                Step::Cast(name) => Formula::from(&*format!("({name}){base}")).grouped(),
            });
        filled.to_string()
    }

    /// The part before the first pair of brackets.
    pub fn head(&self) -> Lvalue {
        let steps = self.steps.iter().take_while(|step| step.as_brackets().is_none());
        Lvalue { variable: self.variable.clone(), steps: steps.cloned().collect() }
    }

    pub fn count_brackets(&self) -> usize {
        self.steps.iter().filter_map(Step::as_brackets).count()
    }
}

impl Fields {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Display for Fields {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|name| write!(out, ".{name}"))
    }
}

impl Home {
    /// The strides in each pair of brackets, outermost first.
    pub fn brackets(&self) -> impl Iterator<Item = &[Stride]> {
        self.element.steps.iter().filter_map(Step::as_brackets)
    }

    /// The strides in the last pair of brackets, unless something follows that.
    pub fn last_brackets(&self) -> Option<&[Stride]> {
        self.element.steps.last()?.as_brackets()
    }

    /// An element's lvalue in C. `index` gives what stands in each pair of brackets.
    pub fn lvalue(&self, index: impl FnMut(&[Stride]) -> String) -> String {
        self.element.filled(index)
    }
}

impl Array {
    /// Whether a value keeps its bits and its meaning when it is kept in `other` instead.
    pub fn holds_same_type(&self, other: &Array) -> bool {
        self.element.is_same_as(&other.element)
    }

    /// Whether it is one of the user's arrays, and nothing reads what the region leaves in it.
    pub fn is_temporary(&self) -> bool {
        self.rank > 0 && self.home.is_some() && self.afterwards != Afterwards::Live
    }

    /// Whether the rows of its home lie at equal distances, which they need not behind pointers.
    pub fn has_pitch(&self) -> bool {
        match self.home.as_ref().map_or(&[][..], |home| &home.element.steps) {
            [.., Step::Brackets(strides)] if strides.len() > 1 => true,
            [.., Step::Brackets(_), Step::Brackets(_)] => {
                self.extents.last().is_some_and(Option::is_some)
            }
            _ => false,
        }
    }

    /// How many elements apart in its home neighbours along a subscript are, if that is constant.
    pub fn stride(&self, subscript: usize) -> Option<i64> {
        let home = self.home.as_ref()?;
        let (count, last) = (home.brackets().map(<[_]>::len).sum(), home.brackets().last()?);
        if let Some(flat) = (subscript + last.len()).checked_sub(count) {
            let stride = last.get(flat)?;
            return stride.parameters.is_empty().then_some(stride.constant);
        }
        let mut rest = home.element.steps.iter().map(Step::as_brackets).skip_while(Option::is_none);
        rest.all(|step| step.is_some()).then_some(())?;
        self.extents.get(subscript + 1..count)?.iter().try_fold(1, |stride: i64, extent| {
            let extent = extent.as_ref()?;
            let length = extent.max_value().integer().ok()??;
            stride.checked_mul(length).filter(|_| extent.min_value().integer() == Ok(Some(length)))
        })
    }
}

impl Statement {
    /// Its affine subscripts, and the other values that the model supplies.
    pub fn affine_functions(&self) -> Vec<&PwAff> {
        let subscripts = self.accesses.iter().flat_map(|access| &access.subscripts);
        let mut functions = subscripts.filter_map(Subscript::as_affine).collect_vec();
        if let Work::Source(body) = &self.work {
            functions.extend(body.values.iter().map(|(_, value)| value));
        }
        functions
    }

    /// The functions of the instance that it computes with.
    pub fn values_outside_subscripts(&self) -> Vec<&PwAff> {
        let Work::Source(body) = &self.work else { return Vec::new() };
        let mut inside = BTreeSet::new();
        body.code.walk(&mut |node| {
            if self.accesses.iter().any(|access| access.node == Some(node.id)) {
                node.walk(&mut |part| inside.extend([part.id]));
            }
        });
        body.values.iter().filter(|(id, _)| !inside.contains(id)).map(|(_, value)| value).collect()
    }

    pub fn depth(&self) -> usize {
        self.loops.len()
    }

    /// How deep the loops in its own code nest.
    pub fn inner_depth(&self) -> usize {
        fn nesting(code: &Stmt) -> usize {
            usize::from(code.is_loop())
                + code.children().into_iter().map(nesting).max().unwrap_or(0)
        }
        if let Work::Source(body) = &self.work { nesting(&body.code) } else { 0 }
    }

    /// The part of the statement whose instances are `domain`.
    pub fn restricted(&self, domain: &Set) -> Statement {
        let mut part = Statement { domain: domain.clone(), ..self.clone() };
        if domain.plain_is_equal(&self.domain) != Ok(true) {
            for access in &mut part.accesses {
                access.relation = access.relation.intersect_domain(domain);
            }
        }
        part
    }

    /// How many loops enclose both statements.
    pub fn shared_loops(&self, other: &Statement) -> usize {
        let agreeing = self.position.iter().zip(&other.position).take_while(|(a, b)| a == b);
        agreeing.count().min(self.depth()).min(other.depth())
    }
}

impl Body {
    /// The assignments, in order, if the body is nothing but those and plain declarations.
    pub fn assignments(&self) -> Option<Vec<&Expr>> {
        let acting = syntax::as_list(&self.code).iter().filter(
            |stmt| !matches!(&stmt.kind, StmtKind::Declare(_, initial) if initial.is_empty()),
        );
        acting
            .map(|stmt| match &stmt.kind {
                StmtKind::Expr(expr) if matches!(expr.kind, ExprKind::Assign(..)) => Some(expr),
                _ => None,
            })
            .collect()
    }
}

impl Access {
    /// Whether the last subscript is clamped, mirrored or wrapped around.
    pub fn has_piecewise_last_subscript(&self) -> bool {
        matches!(self.subscripts.last(), Some(Subscript::Affine(last)) if last.piece_count().is_ok_and(|count| count > 1))
    }

    /// Whether generated code names the element itself, and not through the user's text or a helper.
    pub fn is_addressed(&self) -> bool {
        self.node.is_some() && !self.subscripts.iter().any(|it| matches!(it, Subscript::Opaque))
    }

    /// The subscripts, if all are affine.
    pub fn affine_subscripts(&self) -> Option<Vec<&PwAff>> {
        self.subscripts.iter().map(Subscript::as_affine).collect()
    }
}

impl Subscript {
    pub fn as_affine(&self) -> Option<&PwAff> {
        if let Subscript::Affine(value) = self { Some(value) } else { None }
    }
}
