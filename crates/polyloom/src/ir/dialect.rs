//! What the compiler's flags and the file's own calls change about the meaning of C.

/// The default is standard C on a usual machine.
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
    /// The build is freestanding, and the file does not show that it has a heap.
    pub lacks_malloc: bool,
}
