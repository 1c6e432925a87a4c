//! The numbers that loops are tuned by, each with its reason. They hold for desktop and server
//! processors in general; what differs between those is in `Machine`. Any values
//! give right results.

/// A loop this short is written out inside the vectorized one, as the taps of a filter are.
pub const SHORT_LOOP: i64 = 7;
pub const CACHE_LINE_BYTES: i64 = 64;

/// What one iteration of the innermost loop pays, in units of one vectorized access.
pub mod innermost {
    pub const SHORT_STRIDE: u32 = 2;
    pub const FAR_READ: u32 = 10;
    /// The line has to be written back too.
    pub const FAR_WRITE: u32 = 12;
    pub const RECURRENCE: u32 = 6;
}

/// The sides of rectangular tiles.
pub mod tile {
    /// In a loop that is not the innermost.
    pub const SIDE: i64 = 32;
    /// The innermost loop is long, so that vector code and the prefetcher get going.
    pub const ROW: i64 = 256;
    /// The side and the row for a nest of two loops. Those reuse rows at best, so their tiles are
    /// wide, for the prefetcher.
    pub const PLANE: (i64, i64) = (SIDE, 2 * ROW);
    /// Larger still where each wavefront of them ends in a barrier.
    pub const PLANE_IN_WAVEFRONTS: (i64, i64) = (2 * SIDE, 4 * ROW);
    /// Where some access crosses rows, the lines that it touches must stay in the first cache.
    pub const CROSSING_SIDE: i64 = 64;
    /// Of a loop that moves inside its sums: a strip of results stays in the first cache.
    pub const SUNK_STRIP: i64 = 512;
}

/// The iterations of a loop that fused nests share, between which they pass a slab of an array.
pub mod slab {
    /// Enough to repay packing an operand of a product, and whole register blocks.
    pub const PRODUCT_ROWS: i64 = 240;
    /// Whole cache lines of a column, and whole jammed groups.
    pub const ROWS: i64 = 16;
    /// A slab of columns must be wide to be walked by rows.
    pub const COLUMNS: i64 = 512;
}

pub mod jam {
    /// Enough chains to cover the latency of an addition on every port.
    pub const CHAINS: i64 = 8;
    /// The most accesses in the jammed body, which bounds both the code and the streams through memory.
    pub const MOST_ACCESSES: i64 = 64;
}

pub mod transposition {
    /// A row of a tile holds this part of the second cache, within these many bytes and elements.
    pub const ROW_SHARE: u64 = 512;
    pub const ROW_BYTES: (i64, i64) = (512, 1024);
    pub const SIDES: (i64, i64) = (64, 256);
    /// More copies than this would not fit the cache.
    pub const MOST_SOURCES: usize = 4;
}

pub mod product {
    /// In a shorter loop, a block would hold too little to repay loading and storing it.
    pub const SHORTEST_LOOP: i64 = 8;
    /// With fewer rows, packing an operand costs more than using it.
    pub const FEWEST_ROWS: i64 = 4;
    /// The rows and vectors of a block: with 32 vector registers, with 16 and one operand for the
    /// columns, and otherwise. The other registers hold operands, and a term on its way to being added.
    pub const LARGE_BLOCK: (i64, i64) = (8, 3);
    pub const MEDIUM_BLOCK: (i64, i64) = (6, 2);
    pub const SMALL_BLOCK: (i64, i64) = (4, 2);
    /// The narrowest tile that repays its packing. A product with tiles on a diagonal, which cannot
    /// be blocked, has cubes of this side.
    pub const NARROW_TILE: i64 = 96;
    /// A row of blocks fetches its own operands from afar, which about so many blocks repay.
    pub const BLOCKS_ACROSS: i64 = 8;
    /// The most rows and columns of a tile. Each packs anew, so only threads are a reason to have
    /// more tiles.
    pub const SERIAL_TILE: (i64, i64) = (8 * super::slab::PRODUCT_ROWS, 384);
    pub const THREADED_TILE: (i64, i64) = (2 * super::slab::PRODUCT_ROWS, 192);
    /// The terms of a tile, which repay loading a block: the fewest, the most, and their unit.
    pub const TERMS: (i64, i64, i64) = (64, 256, 32);
}

pub mod stencil {
    /// The side of a tile in the outer axes, for two axes and for more. Wider tiles are fewer to share out.
    pub const PLANE_WIDTH: i64 = 48;
    pub const VOLUME_WIDTH: i64 = 16;
    /// Rows this long repay starting a vector loop.
    pub const LONG_ROW: i64 = 1024;
    /// A tile of a plane may take so many second caches: spilling costs less than short rows do.
    pub const SPILL: i64 = 4;
    /// The time steps that a diamond spans at its widest, however far the stencil reaches.
    pub const FEWEST_STEPS: i64 = 4;
    /// The time steps of a tile that is no diamond.
    pub const SKEWED_STEPS: i64 = 8;
    /// A tile of a line is so little work that it takes more steps to repay a barrier.
    pub const SKEWED_LINE_STEPS: i64 = 64;
    /// The recurrences that advance together: enough to hide a chain of additions and a division,
    /// and no more than a cache has ways.
    pub const WAVEFRONT_ROWS: i64 = 8;
    /// The time steps, rows and wavefronts of a sheared copy. A wavefront is long enough that its
    /// first result has been stored when the next begins, and the steps repay the copying.
    pub const SHEARED_TILE: [i64; 3] = [16, 64, 256];
}

pub mod total {
    /// A shorter loop would not repay combining its partial results.
    pub const SHORTEST_LOOP: i64 = 32;
    /// The iterations of a single loop that a thread takes at a time.
    pub const STRETCH: i64 = 4096;
}

pub mod table {
    /// The side of a tile of cells.
    pub const SIDE: i64 = 128;
    /// The terms whose rows stay in the first cache while a tile's rows pass.
    pub const TERMS: i64 = 32;
    /// The cells of a row that are finished one by one.
    pub const STRETCH: i64 = 16;
}

pub mod pixels {
    /// The most iterations of a window, which is written out.
    pub const LONGEST_WINDOW: i64 = 32;
    /// The most copies of one statement, and of all, that writing out a loop's windows may make.
    pub const MOST_COPIES_OF_ONE: i64 = 100;
    pub const MOST_COPIES: i64 = 256;
    /// The most iterations at either end of a loop that count as its border, and stay scalar.
    pub const WIDEST_BORDER: i64 = 40;
    /// Compilers vectorize stores that are interleaved this far at most.
    pub const LONGEST_PERIOD: i64 = 4;
    /// Small enough that the planes of a strip are a local array.
    pub const PLANE_BYTES: i64 = 1024;
    /// More coefficients than this would not stay in registers.
    pub const MOST_COEFFICIENTS: i64 = 32;
}

pub mod pipeline {
    /// The rows that are collected before they are stored transposed: a few cache lines of each column.
    pub const BLOCK_ROWS: i64 = 64;
    /// Enough to make the overlap cheap, and few enough for the buffers to stay in the nearest cache.
    pub const BLOCK_SAMPLES: i64 = 256;
    /// On a microcontroller: the fewest that repay starting the loops, and those for each that is computed again.
    pub const SHORTEST_BLOCK: i64 = 64;
    pub const SAMPLES_A_HALO: i64 = 8;
    /// The most rows that a strip computes again.
    pub const LARGEST_HALO: i64 = 512;
    /// The most that a parameter may be if it decides the length of a ring.
    pub const WIDEST_WINDOW: i64 = 32;
    /// The most rows by which a stage waits for the one before it, and still shares its loop.
    pub const LARGEST_LAG: i64 = 128;
    /// More pointwise statements in one loop would run out of registers.
    pub const MOST_IN_A_LOOP: usize = 12;
}

pub mod storage {
    /// A loop of at most this many iterations is a filter's taps or a pixel's channels, and does
    /// not decide a buffer's layout.
    pub const MOST_TAPS: i64 = 16;
    /// The values of the parameters up to which extents are compared: a large image, and a thread's
    /// share of it.
    pub const LARGE_SIZE: i64 = 4096;
    pub const LARGE_STRIP_HEIGHT: i64 = 256;
    /// An extent that never exceeds this is a constant, even where the parameters allow less, so
    /// that its strides are.
    pub const CONSTANT_EXTENT: i64 = 2048;
    /// The greatest size that is left to the original loops: enough to mirror a filter's window at a border.
    pub const TINY: i64 = 16;
}

/// The code that is generated for a plan.
pub mod code {
    /// The most that one array, and that all of a region's arrays together, may take of the stack.
    pub const STACK_BYTES_EACH: i128 = 4 << 10;
    pub const STACK_BYTES_IN_ALL: i128 = 32 << 10;
    /// The same for all of them in firmware, whose tasks have small stacks.
    pub const STACK_BYTES_WITHOUT_HEAP: i128 = 256;
    /// An array this small goes on the stack whatever is there already.
    pub const STACK_BYTES_ANYWAY: i128 = 1 << 10;
    /// The most elements in a row of a packed copy that is better written out than looped over.
    pub const SHORT_ROW: i64 = 64;
    /// Below this, a strip would spend most of its time on the rows that it recomputes.
    pub const LEAST_STRIP_HEIGHT: i128 = 16;
    /// Enough partial results to fill several vectors, which hide the latency of an addition.
    pub const LANES: i128 = 16;
    /// Up to this many pairs are compared one by one; more go through a table.
    pub const MOST_PAIRS: usize = 15;
}

/// Loops whose iterations run in the lanes of vectors.
pub mod gang {
    /// A shorter loop fills no vector.
    pub const FEWEST_ITERATIONS: i64 = 8;
    /// An inner loop this long fills enough vectors to be the one with the lanes.
    pub const LONG_INNER_LOOP: i64 = 32;
    /// The iterations that a thread takes at a time: the widest gang.
    pub const SHARE: i64 = 32;
    /// The same where an iteration has no loop of its own.
    pub const LONG_SHARE: i64 = 1024;
    /// The iterations whose results wait in the first cache for the statements that keep their order.
    pub const STRIP: i64 = 128;
    /// The rows of a wavefront: two vectors, and few enough streams for the first cache.
    pub const WAVEFRONT_ROWS: i64 = 16;
    /// The most elements of an array that each lane holds in registers.
    pub const MOST_HELD: i64 = 16;
    /// Vectors side by side: enough to hide the latency of an addition, with registers to spare.
    pub const MOST_PARTS: usize = 4;
    /// An inner loop of this many operations keeps the processor busy on its own.
    pub const OPERATIONS_IN_FLIGHT: usize = 128;
    /// An inner loop this short is written out, so that what it indexes can be registers.
    pub const LONGEST_UNROLLED: i128 = 8;
    /// The operations in an arm that repay a test of whether any lane takes it.
    pub const WORTH_A_BRANCH: usize = 8;
    /// The vector operations that take as long as one access lane by lane.
    pub const OPERATIONS_A_GATHER: usize = 8;
    /// More would take long to compile.
    pub const MOST_OPERATIONS: usize = 6000;
    /// Beside an ordered sum, fewer operations than this hide in its latency.
    pub const FEWEST_BESIDE_A_SUM: usize = 6;
}

/// The strip that each pass of a long sum covers.
pub mod passes {
    pub const ROWS: i64 = 32;
    /// Of a single loop.
    pub const ELEMENTS: i64 = 1024;
}

/// Plans for a scratchpad.
pub mod scratchpad {
    /// A loop of at most so many iterations, as over a window or the channels of a pixel, stays whole.
    pub const SHORT_LOOP: i64 = 16;
    /// The terms of a product in one step. More would take room from the results, on which the traffic depends.
    pub const PANEL_TERMS: i64 = 4;
    /// A row of at most so many elements is taken for a pixel.
    pub const MOST_CHANNELS: i64 = 4;
    /// An array of which no more is used is fetched once.
    pub const SMALL_TABLE_BYTES: i64 = 1024;
    /// An array whose window is so much larger than the scratchpad stays off chip, and lets the others fit.
    pub const HOPELESS_BYTES: i64 = 64 << 10;
    /// The longest strip or block.
    pub const LARGEST_SIZE: i64 = 1 << 14;
    /// Loops that touch less do not repay a copy.
    pub const FEWEST_BYTES: f64 = 1024.0;
    /// What starting a copy costs, in bytes of traffic. It only keeps copies from being tiny.
    pub const BYTES_PER_COPY: f64 = 4.0;
    /// Traffic within this factor counts as equal.
    pub const AS_GOOD: f64 = 1.02;
    /// No other order is tried once a plan is within this factor of touching each element once.
    pub const NEAR_THE_LEAST: f64 = 1.08;
}
