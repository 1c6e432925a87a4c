// The integers of generated code.

//: PL_SPARE
#if defined __GNUC__ || defined __clang__
#define PL_SPARE __attribute__((__unused__))
#else
#define PL_SPARE
#endif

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

//: pl_word
// The counters of a target with narrow pointers, where they are shown to fit.
#if defined __SIZEOF_POINTER__ && __SIZEOF_POINTER__ == 2
typedef int pl_word;
#else
typedef long pl_word;
#endif

//: pl_word_min
static inline pl_word pl_word_min(pl_word pl_a, pl_word pl_b) { return pl_a < pl_b ? pl_a : pl_b; }

//: pl_word_max
static inline pl_word pl_word_max(pl_word pl_a, pl_word pl_b) { return pl_a > pl_b ? pl_a : pl_b; }

//: pl_word_floor
static inline pl_word pl_word_floor(pl_word pl_a, pl_word pl_b) { return pl_a / pl_b - (pl_a % pl_b < 0); }

//: pl_word_mod
static inline pl_word pl_word_mod(pl_word pl_a, pl_word pl_b) { return pl_a % pl_b + (pl_a % pl_b < 0) * pl_b; }

//: pl_wrap
/* The remainder of a number that is less than twice the divisor. */
#define pl_wrap(pl_a, pl_b) ((pl_a) >= (pl_b) ? (pl_a) - (pl_b) : (pl_a))

//: pl_held
/* A size, held at 2^40. A negative one counts as large. */
static inline pl_int pl_held(unsigned long long pl_a) { return pl_a < 1ULL << 40 ? (pl_int)pl_a : 1LL << 40; }
