//! Vector code for a gang: some consecutive iterations of a loop, which run side by side in lanes.
//!
//! It is made of the same statements and values as scalar code, so it is priced and printed like that.
//! The scalar loop stays beside it. That takes the iterations which are left over, and all of them
//! under a compiler or for a processor without such vectors.

use super::{Name, RuntimeName, Stmt, VectorType};
use crate::ir::types::Type;
use std::cell::OnceCell;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct Gang {
    /// The iterations that it takes at a time.
    pub width: i128,
    /// Whether it takes the last few iterations too, by repeating some before them.
    pub overlaps: bool,
    /// The size of the registers that it is written for.
    pub vector_bytes: u64,
    pub registers: Vec<Rc<Register>>,
    pub inexact: Inexact,
    /// The loop's counter stands for the first lane's.
    pub body: Vec<Stmt>,
}

/// Integers are divided as `double`s, which raises the inexact flag where the original does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inexact {
    /// The gang divides no integers.
    Kept,
    /// Nothing else in it touches the flags, so they are put back afterwards.
    Restored,
    /// It runs only if the flag is raised already.
    Required,
}

/// A variable of a gang.
#[derive(Debug)]
pub struct Register {
    pub id: usize,
    /// Given once it is known to be used.
    pub name: OnceCell<Name>,
    pub hint: Rc<str>,
    /// Of a vector, the type of one lane.
    pub ty: Type,
    pub vector: Option<Rc<VectorType>>,
}

impl PartialEq for Register {
    fn eq(&self, other: &Register) -> bool {
        self.id == other.id
    }
}

/// An operation whose result is a vector. A mask has all bits set in some lanes, and none in the others.
#[derive(Clone, Debug, PartialEq)]
pub enum Simd {
    /// The bits of its operand, which is as large.
    Bits,
    /// Each lane converted as by a cast.
    Convert,
    /// The same from a register of narrower lanes.
    Widen,
    /// These lanes of its two operands, numbered through.
    Shuffle(Vec<usize>),
    /// The second operand where the first, a mask, is set, and the third elsewhere.
    Blend,
    /// An lvalue of neighbouring elements, from its operand on.
    At,
    Intrinsic(Intrinsic, RuntimeName),
}

/// What the operators of GNU C cannot say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// A square root that leaves `errno` alone.
    Root,
    Round,
    /// A comparison that raises no flag for a NaN.
    QuietLess,
    /// Of 32-bit integers.
    Quotient,
    MaskedLoad,
    MaskedStore,
    /// The mask itself, or all lanes in a build that ignores flags and traps.
    Live,
}
