//! What the compiler's flags and the file's own calls change about the meaning of C, and what the
//! compiler will do with it.

use super::types::{Rank, Type};

/// The condition for `#if` that shows that the compiler may reorder sums. Since gcc 12,
/// `__FAST_MATH__` alone does not.
pub const REORDERING_BUILD: &str = "(defined __ASSOCIATIVE_MATH__ || \
    (defined __FAST_MATH__ && (defined __clang__ || __GNUC__ < 12)))";
/// The same for [`Dialect::finite_math`].
pub const FINITE_BUILD: &str = "(defined __FINITE_MATH_ONLY__ && __FINITE_MATH_ONLY__)";

/// The default changes nothing about the types of standard C on a usual machine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// Signed overflow is defined.
    pub signed_wraps: bool,
    /// It ends the program, so sums keep their order.
    pub overflow_traps: bool,
    /// An object may be accessed with any type.
    pub types_alias: bool,
    /// An enumeration takes the least type that holds it.
    pub short_enums: bool,
    /// `0.5` is a `float`.
    pub single_constants: bool,
    /// Floating-point operations are done in a wider type than their own, as on the x87.
    pub excess_precision: bool,
    /// An inexact operation on literals is left to run time, where it raises its flag.
    pub computes_constants: bool,
    /// An element may get its own value again where the program does not store it.
    pub allows_store_races: bool,
    /// A team of threads could be noticed: a signal's handler may jump out of it, it may end
    /// workers of the user's that have variables of their own, or LLVM's workers may outlive the
    /// program's last thread.
    pub forbids_threads: bool,
    /// The most iterations of a small loop that the compiler writes out.
    pub most_peeled: i64,
    /// The target has no operating system, or the build is freestanding and the file does not show
    /// that it has a heap.
    pub lacks_malloc: bool,
    /// The target is a microcontroller: every access takes the same time.
    pub is_uncached: bool,
    /// The width of its pointers, if that is 16 or 32 bits.
    pub narrow_bits: Option<u32>,
    /// The most that the arrays of generated code may take of the stack, if the user limits that.
    pub stack_bytes: Option<u64>,
    pub optimizes_size: bool,
    /// The compiler may not drop a call of `malloc`, `calloc` or `free`.
    pub keeps_allocations: bool,
    pub is_clang: bool,
    pub vectorizer: Vectorizer,
    /// The compiler and the target have the vectors that gangs are written in, and vectors are wanted.
    pub has_vectors: bool,
    /// The compiler may reorder floating-point sums and products.
    pub reorders_sums: bool,
    /// So may polyloom, without being asked to, in an output that tests for [`REORDERING_BUILD`].
    pub grants_reordering: bool,
    /// Math functions set `errno`.
    pub math_errno: bool,
    /// The compiler keeps the flags and traps of floating-point operations.
    pub trapping_math: bool,
    /// The compiler may assume that no value is infinite or NaN.
    pub finite_math: bool,
    pub has_openmp: bool,
    /// The target has a fused multiply-add, and the compiler may use it for `a * b + c`.
    pub fuses_multiply_add: bool,
}

impl Dialect {
    /// Whether the compiler must assume that a store of this type changes a pointer or a size in memory.
    pub fn may_change_pointers(&self, stored: &Type) -> bool {
        self.types_alias || stored.as_integer().is_some_and(|it| it.rank == Rank::Char)
    }
}

/// Which loops the compiler vectorizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Vectorizer {
    Off,
    /// Only those that need no run-time test and no scalar remainder, as gcc does at `-O2`.
    VeryCheap,
    #[default]
    Full,
}
