// Choices without branches.

//: pl_select
static inline int pl_select(int pl_test, int pl_a, int pl_b) { return (pl_a & -pl_test) | (pl_b & (pl_test - 1)); }

//: pl_select_float
/* The bits of pl_a if pl_test is 1, and of pl_b if it is 0, with no branch. */
static inline float pl_select_float(int pl_test, float pl_a, float pl_b) {
  union { float pl_value; int pl_bits; } pl_x = {pl_a}, pl_y = {pl_b};
  pl_x.pl_bits = (pl_x.pl_bits & -pl_test) | (pl_y.pl_bits & ~-pl_test);
  return pl_x.pl_value;
}

//: pl_select_double
/* The bits of pl_a if pl_test is 1, and of pl_b if it is 0, with no branch. */
static inline double pl_select_double(pl_int pl_test, double pl_a, double pl_b) {
  union { double pl_value; pl_int pl_bits; } pl_x = {pl_a}, pl_y = {pl_b};
  pl_x.pl_bits = (pl_x.pl_bits & -pl_test) | (pl_y.pl_bits & ~-pl_test);
  return pl_x.pl_value;
}

//: PL_LIVE
/* Where a result is not used, its operands become harmless, unless the build ignores flags and traps. */
#if defined __NO_TRAPPING_MATH__ || defined __FAST_MATH__
#define PL_LIVE(pl_test) ((void)(pl_test), 1)
#else
#define PL_LIVE(pl_test) (pl_test)
#endif
