// The integers of generated code.

//: pl_int
// The type of all generated arithmetic: wide enough that no bound overflows.
typedef long long pl_int;

//: pl_min
static inline pl_int pl_min(pl_int pl_a, pl_int pl_b) { return pl_a < pl_b ? pl_a : pl_b; }

//: pl_max
static inline pl_int pl_max(pl_int pl_a, pl_int pl_b) { return pl_a > pl_b ? pl_a : pl_b; }

//: pl_floor
static inline pl_int pl_floor(pl_int pl_a, pl_int pl_b) { return pl_a / pl_b - (pl_a % pl_b < 0); }

//: pl_mod
static inline pl_int pl_mod(pl_int pl_a, pl_int pl_b) { return pl_a % pl_b + (pl_a % pl_b < 0) * pl_b; }

//: pl_held
/* A size, held at 2^40. A negative one counts as large. */
static inline pl_int pl_held(unsigned long long pl_a) { return pl_a < 1ULL << 40 ? (pl_int)pl_a : 1LL << 40; }
