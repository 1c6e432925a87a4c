//! Generated loops as a typed tree: what `codegen` makes of a plan, what `verify` checks against
//! that plan, and what `target` prints.
//!
//! The tree has the shape of the plan, and adds what C needs: bounds, tests, addresses and names.
//! [`Kind::For`], [`Kind::At`] and [`Kind::Lanes`] each add one coordinate to the point of time,
//! as a loop of the plan does. So the times at which a leaf runs follow from the tree alone.

mod gang;
mod index;
mod indexer;
mod names;
pub mod speculation;
mod storage;
mod trips;
mod value;

pub use gang::{Gang, Inexact, Intrinsic, Register, Simd};
pub use index::{Atom, Index, Test};
pub use indexer::Indexer;
pub use names::{Given, Name, Names, is_word_character, words};
pub use storage::{Address, Placement, Storage, StorageId, Store, VectorType};
pub use trips::{DATA_DEPENDENT_TRIPS, HELPER_TRIPS, helper_trips, usual_trips};
pub use value::{Code, Mask, Op, Value};

use crate::ir::types::{Integer, Rank, Type, TypeKind};
use crate::model::reduction::Operator;
use crate::model::scop::{ArrayId, StatementId};
use crate::plan::staging::Direction;
use crate::plan::{LoopKind, Plan};
use polyloom_isl::Set;
use std::rc::Rc;

/// The loops of one region.
pub struct Loops<'a> {
    pub plan: &'a Plan,
    pub indexer: Indexer<'a>,
    pub storages: Vec<Storage>,
    pub vector_types: Vec<Rc<VectorType>>,
    /// The parameter that is the height of each loop over strips, with the rows to share out, less one.
    pub strips: Vec<(usize, Index)>,
    /// Whether the tree notes the failures of math calls.
    pub notes_errors: bool,
    /// A macro that is 0 under a compiler which would change the results of these loops.
    pub compiler_test: Option<RuntimeName>,
    pub body: Vec<Stmt>,
}

/// [`Loops`] apart from their plan, which need not be verified yet. They can be priced, but not printed.
#[derive(Clone)]
pub struct Draft {
    pub names: Given,
    pub parameters: Vec<Name>,
    pub storages: Vec<Storage>,
    pub vector_types: Vec<Rc<VectorType>>,
    pub strips: Vec<(usize, Index)>,
    pub notes_errors: bool,
    pub compiler_test: Option<RuntimeName>,
    pub body: Vec<Stmt>,
}

impl Draft {
    pub fn needs_heap(&self) -> bool {
        self.storages.iter().any(|it| it.placement.part().is_some())
    }
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: Kind,
    /// The node of the plan that it stands for, by its number in preorder.
    pub node: Option<usize>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    For(Box<Loop>),
    /// One iteration of a loop.
    At(Index),
    /// Its body is one `At` for each of some consecutive numbers.
    Unrolled,
    /// The iterations from 0 up to this number, as one vector operation per leaf.
    Lanes(usize),
    If(Vec<Test>),
    /// In a gang, whether any lane runs the body.
    When(Value),
    /// Declares the buffers of a scope, or the slots of a promotion.
    Scope(Vec<StorageId>),
    /// Fills slots of the promotion around it, or stores them. Its loops are no nodes of the plan.
    /// `slots` is the promotion's time followed by each slot that it copies.
    Copy {
        load: bool,
        slots: Set,
    },
    /// Its body is two blocks that do the same: one for compilers of GNU C, and one for the others.
    Dialects,
    Block,
    /// Names subscripts that the body would compute again and again.
    Subscripts(Vec<(Name, Index)>),
    /// The same for calls.
    Calls(Vec<(Name, Value)>),
    /// The code of this statement of the plan's model, or else of one slot's copy.
    Leaf(Option<StatementId>, Vec<Code>),
    /// Keeps `errno` if a call has set it, with the time of that call in the original order.
    NoteError(Vec<Index>),
    Transfer(Box<Transfer>),
}

/// The start of a block copy, or without a block the wait for all in its direction.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub direction: Direction,
    pub block: Option<Block>,
}

/// The rectangle from the element `first` of an array's home to `last`. In its buffer it starts at `cell`.
#[derive(Clone, Debug)]
pub struct Block {
    pub array: ArrayId,
    pub storage: StorageId,
    pub first: Vec<Index>,
    pub last: Vec<Index>,
    pub cell: Vec<Index>,
}

impl Block {
    pub fn indices(&self) -> impl Iterator<Item = &Index> {
        self.first.iter().chain(&self.last).chain(&self.cell)
    }

    /// Its rows and its columns.
    pub fn lengths(&self) -> [Index; 2] {
        let length = |at: usize| self.last[at].clone().plus(-1, &self.first[at]).offset(1);
        [2, 1]
            .map(|from_end| self.first.len().checked_sub(from_end).map_or(Index::number(1), length))
    }
}

/// `for (counter = first; counter <= last; counter += step)`.
#[derive(Clone, Debug)]
pub struct Loop {
    pub counter: Name,
    pub first: Index,
    pub last: Index,
    pub step: Index,
    /// Whether it is `counter >= last; counter -= step` instead. The time is then `-counter`.
    pub counts_down: bool,
    pub kind: LoopKind,
    /// How many perfectly nested loops, from this one on, are shared among threads.
    pub shared_levels: usize,
    /// The totals of which it keeps partial results.
    pub partials: Vec<Partial>,
    /// The pragma which tells the compiler that the iterations are independent.
    pub independence: Option<RuntimeName>,
    /// The pragma which tells the compiler how far to unroll.
    pub unrolling: Option<RuntimeName>,
    /// The statement that starts the body, so that the compiler leaves the loop as it is.
    pub barrier: Option<RuntimeName>,
    /// Vector code that takes the first iterations, the widest first.
    pub gangs: Vec<Gang>,
}

/// A total, and the variable that takes its updates inside one loop.
#[derive(Clone, Copy, Debug)]
pub struct Partial {
    pub operator: Operator,
    pub total: StorageId,
    pub part: StorageId,
}

/// The unsigned type in which a total is computed, if its own could overflow in another order.
pub fn wrapping(operator: Operator, total: &Type) -> Option<Type> {
    let own =
        total.as_integer().filter(|_| matches!(operator, Operator::Sum | Operator::Product))?;
    let unsigned = Integer { rank: own.rank.max(Rank::Int), signed: false, ..own };
    Some(Type::plain(TypeKind::Integer(unsigned)))
}

/// A function or macro of `target::runtime`, by the name that it has there.
pub type RuntimeName = &'static str;

impl Kind {
    /// This around `body`, unless that is empty.
    pub fn around(self, node: Option<usize>, body: Vec<Stmt>) -> Vec<Stmt> {
        match self {
            Kind::If(tests) if tests.is_empty() => body,
            _ if body.is_empty() => body,
            kind => vec![Stmt { kind, node, body }],
        }
    }

    pub fn alone(self, node: Option<usize>) -> Stmt {
        Stmt { kind: self, node, body: Vec::new() }
    }
}

impl Stmt {
    /// Whether it, or a statement inside it, passes the test.
    pub fn any(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        test(self) || self.body.iter().any(|inner| inner.any(test))
    }

    pub fn has_loop(&self) -> bool {
        self.any(&|it| matches!(it.kind, Kind::For(_)))
    }

    /// The outermost values in it, without those of its gangs.
    pub fn values(&self) -> Vec<&Value> {
        let own = match &self.kind {
            Kind::Leaf(_, code) => code.iter().flat_map(Code::values).collect(),
            Kind::When(test) => vec![test],
            _ => Vec::new(),
        };
        own.into_iter().chain(self.body.iter().flat_map(Stmt::values)).collect()
    }

    /// The statement, which holds no loop, with a `value` in place of a counter.
    pub fn substituted(&self, counter: &Name, value: &Index) -> Stmt {
        let change = |it: &Index| it.substituted(&|name| (name == counter).then(|| value.clone()));
        let mut kind = self.kind.clone();
        match &mut kind {
            Kind::If(tests) => tests.iter_mut().for_each(|it| *it = it.map(&change)),
            Kind::Leaf(_, code) => code.iter_mut().for_each(|code| {
                code.rewrite(&mut |it| it.indices_mut().iter_mut().for_each(|it| *it = change(it)));
            }),
            _ => {}
        }
        let body = self.body.iter().map(|it| it.substituted(counter, value)).collect();
        Stmt { kind, node: self.node, body }
    }

    /// The loop that `body` is, if it holds nothing else.
    pub fn sole_loop(body: &[Stmt]) -> Option<(&Stmt, &Loop)> {
        let [only] = body else { return None };
        match &only.kind {
            Kind::For(header) => Some((only, header)),
            Kind::At(_) => Stmt::sole_loop(&only.body),
            _ => None,
        }
    }
}

impl Loop {
    /// How often it runs, if that is a constant and its step is one.
    pub fn trip_count(&self) -> Option<i128> {
        let (first, last) = self.first.as_number().zip(self.last.as_number())?;
        (self.step.as_number() == Some(1)).then(|| (last - first).abs() + 1)
    }
}

/// The parameters for which generated code must be right: a convex hull of the model's context,
/// with every strip at least one row high.
pub fn context(plan: &Plan) -> Set {
    let hull = plan.scop.context.remove_divs().simple_hull().to_set();
    let heights = plan.root.strip_heights().into_iter();
    heights.fold(hull, |set, height| set.lower_bound(polyloom_isl::Dim::Param, height, 1))
}
