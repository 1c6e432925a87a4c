//! What each thing that a program does costs. `cost::time` counts these terms, and a time is the sum
//! of the counts times the prices.
//!
//! The prices are fitted to timings of random programs: docs/costs.md gives the command.

macro_rules! terms {
    ($($(#[doc = $doc:literal])* $name:ident = $nanoseconds:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Term {
            $($(#[doc = $doc])* $name,)*
        }

        impl Term {
            pub const ALL: &[Term] = &[$(Term::$name,)*];
        }

        /// In the order of [`Term::ALL`].
        pub const NANOSECONDS: [f64; Term::ALL.len()] = [$($nanoseconds,)*];
    };
}

terms! {
    // Arithmetic. It overlaps with the next two groups.
    /// Stepping and testing a counter.
    Iteration = 0.4,
    /// A test or a subscript that takes more than sums.
    Index = 0.07,
    Integer = 0.1,
    Float = 0.08,
    /// A choice without a branch, in scalar code.
    Select = 0.6,
    /// For each vector register.
    VectorInteger = 0.2,
    VectorFloat = 0.13,
    /// Moving elements between the lanes of vectors.
    Shuffle = 0.3,
    /// Of floating-point numbers, or a square root.
    Division = 1.0,
    VectorDivision = 2.2,
    IntegerDivision = 1.6,
    /// Of a function of the math library.
    Call = 6.5,
    /// One that data decides, so that it is often mispredicted.
    Branch = 0.3,

    // Accesses that hit the first cache.
    Load = 0.24,
    Store = 0.28,
    VectorLoad = 0.2,
    VectorStore = 0.3,
    MaskedStore = 6.0,
    /// What an access costs more if each iteration takes it to another row.
    FarAccess = 0.07,

    /// A cycle of the longest recurrence.
    Latency = 0.27,

    // Loops.
    LoopStart = 0.3,
    /// Choosing between a vector loop and its scalar twin, and finishing the latter.
    VectorLoopStart = 3.0,
    /// The end of a loop that is too long to be predicted.
    LongLoopEnd = 2.0,

    // Cache lines that come from or go to the second cache, the third and memory, in streams that
    // the processor prefetches or one by one.
    StreamedL2 = 0.4,
    StreamedL3 = 0.3,
    StreamedMemory = 3.0,
    ScatteredL2 = 0.9,
    ScatteredL3 = 1.0,
    ScatteredMemory = 8.0,
    /// A page whose address has to be looked up in memory.
    Translation = 7.0,

    // What comes once for each run of a region.
    /// Calling the function around it.
    Entry = 1.2,
    /// One test of sizes or addresses.
    Test = 0.3,
    /// A pointer to a row that the test for overlap sorts.
    SortedRow = 12.0,
    Allocation = 60.0,
    /// A page of memory that the system has to map.
    Page = 2500.0,
    /// Making sure that threads can be hidden from the program.
    Team = 95.0,
    /// A parallel loop that runs on the calling thread.
    SoleThread = 1200.0,
    /// A parallel loop that wakes other threads and waits for them.
    Wake = 2200.0,
    /// An iteration that a thread takes from a counter which all of them share.
    Claim = 200.0,
    /// The same on the calling thread alone.
    SoleClaim = 6.0,
}

/// The clock of the processor that the prices were fitted on.
pub const GIGAHERTZ: f64 = 3.2;

/// How many times as fast as the original a plan must be predicted to be. It is near the median
/// error of a predicted speed-up.
pub const MARGIN: f64 = 1.25;
/// What a plan is charged for all that the model does not see in a short call, such as more code to
/// fetch and more branches to learn.
pub const UNSEEN_NANOSECONDS: f64 = 200.0;
/// The same where a loop repeats the region, which leaves its code fetched and its branches learnt.
pub const UNSEEN_IN_A_LOOP: f64 = 25.0;
