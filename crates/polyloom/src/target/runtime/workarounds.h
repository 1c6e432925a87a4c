// What particular compilers must be told, or kept from doing. codegen/workarounds says where.

//: PL_IVDEP
#if !defined __clang__ && defined __GNUC__ && __GNUC__ >= 5
#define PL_IVDEP _Pragma("GCC ivdep")
#else
#define PL_IVDEP
#endif

//: PL_INDEPENDENT
/* Older versions of clang take this to allow loads that a test guards. */
#if defined __clang__ && __clang_major__ >= 14
#pragma clang diagnostic ignored "-Wpass-failed"
#define PL_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define PL_INDEPENDENT PL_IVDEP
#endif

//: PL_INDEPENDENT_WITH_GAPS
/* Under AVX-512, the annotation would make clang scatter these stores, which is slower than scalar code. */
#if defined __clang__ && defined __AVX512F__
#define PL_INDEPENDENT_WITH_GAPS
#else
#define PL_INDEPENDENT_WITH_GAPS PL_INDEPENDENT
#endif

//: PL_IF_POSSIBLE
/* Ends an `omp simd`. clang would warn where it cannot make vectors, as under a sanitizer. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif
#define PL_IF_POSSIBLE

//: PL_ROLLED
#if !defined __clang__ && defined __GNUC__ && __GNUC__ >= 8
#define PL_ROLLED _Pragma("GCC unroll 1")
#else
#define PL_ROLLED
#endif

//: PL_UNROLLED
#if !defined __clang__ && defined __GNUC__ && __GNUC__ >= 8
#define PL_UNROLLED _Pragma("GCC unroll 16")
#else
#define PL_UNROLLED
#endif

//: PL_NO_JAM
/* gcc 12 would unroll and jam this loop across a dependence. */
#if !defined __clang__ && defined __GNUC__
#define PL_NO_JAM __asm__("")
#else
#define PL_NO_JAM (void)0
#endif

//: PL_SCALAR
/* gcc 12 would give the vectors of this loop the wrong masks. */
#if !defined __clang__ && defined __GNUC__ && (defined __AVX__ || defined __ARM_FEATURE_SVE)
#define PL_SCALAR __asm__ __volatile__("" : :)
#else
#define PL_SCALAR (void)0
#endif

//: PL_ROUNDED PL_KEEPS_PAIRS
/* gcc 12 fuses pairs of products into sums and differences, whatever -ffp-contract says. */
#if !defined __clang__ && defined __GNUC__ && __GNUC__ == 12 && defined __FP_FAST_FMA && !defined __FAST_MATH__
#define PL_ROUNDED(pl_product) __builtin_assoc_barrier(pl_product)
#define PL_KEEPS_PAIRS 0
#else
#define PL_ROUNDED(pl_product) (pl_product)
#define PL_KEEPS_PAIRS 1
#endif

//: pl_distance
/* abs(pl_a - pl_b), in the form that each compiler computes in bytes. */
static inline int pl_distance(unsigned char pl_a, unsigned char pl_b) {
#ifdef __clang__
  return __builtin_abs(pl_a - pl_b);
#else
  unsigned char pl_high = pl_a > pl_b ? pl_a : pl_b, pl_low = pl_a < pl_b ? pl_a : pl_b;
  return (unsigned char)(pl_high - pl_low);
#endif
}

//: pl_unknown_zero
/* What is combined with it is hidden from the compiler, which cannot evaluate it on its own. */
static inline pl_int pl_unknown_zero(void) {
#ifndef __FAST_MATH__
  volatile
#endif
  pl_int pl_zero = 0;
  return pl_zero;
}

//: pl_hide_float
static inline float pl_hide_float(float pl_a, pl_int pl_zero) {
  union { float pl_value; int pl_bits; } pl_x = {pl_a};
  pl_x.pl_bits ^= (int)pl_zero;
  return pl_x.pl_value;
}

//: pl_hide_double
static inline double pl_hide_double(double pl_a, pl_int pl_zero) {
  union { double pl_value; pl_int pl_bits; } pl_x = {pl_a};
  pl_x.pl_bits ^= pl_zero;
  return pl_x.pl_value;
}

//: PL_ORIGINAL
// Starts the original loops, which keep the warnings that come from their text.
/* From the tests on sizes, gcc infers values that never occur, and would warn of them. */
#if defined __clang__
#define PL_ORIGINAL _Pragma("GCC diagnostic push")
#elif defined __GNUC__ && __GNUC__ >= 6
#define PL_ORIGINAL _Pragma("GCC diagnostic push") \
  _Pragma("GCC diagnostic ignored \"-Wpragmas\"") \
  _Pragma("GCC diagnostic ignored \"-Waggressive-loop-optimizations\"") \
  _Pragma("GCC diagnostic ignored \"-Walloc-size-larger-than=\"") \
  _Pragma("GCC diagnostic ignored \"-Warray-bounds\"") \
  _Pragma("GCC diagnostic ignored \"-Wmaybe-uninitialized\"") \
  _Pragma("GCC diagnostic ignored \"-Wrestrict\"") \
  _Pragma("GCC diagnostic ignored \"-Wstringop-overflow\"") \
  _Pragma("GCC diagnostic ignored \"-Wstringop-overread\"")
#else
#define PL_ORIGINAL
#endif

//: PL_QUIET PL_QUIET_IF_UNREAD PL_END_QUIET
// Starts the generated loops.
/* A statement that is copied for a border, or for one value of its counter, may hold a test that
   cannot fail or an operation that is never reached. An array may have an element for each thread.
   A field that has become a variable may never be read. */
#if defined __clang__ || (defined __GNUC__ && __GNUC__ >= 6)
#if defined __clang__ && __clang_major__ < 13
#define PL_QUIET_IF_UNREAD
#else
#define PL_QUIET_IF_UNREAD _Pragma("GCC diagnostic ignored \"-Wunused-but-set-variable\"")
#endif
#define PL_QUIET PL_ORIGINAL \
  _Pragma("GCC diagnostic ignored \"-Wtype-limits\"") \
  _Pragma("GCC diagnostic ignored \"-Wvla\"") \
  PL_QUIET_IF_UNREAD \
  _Pragma("GCC diagnostic ignored \"-Wsign-compare\"") \
  _Pragma("GCC diagnostic ignored \"-Wtautological-compare\"") \
  _Pragma("GCC diagnostic ignored \"-Wdiv-by-zero\"") \
  _Pragma("GCC diagnostic ignored \"-Warray-bounds\"") \
  _Pragma("GCC diagnostic ignored \"-Wshift-count-negative\"") \
  _Pragma("GCC diagnostic ignored \"-Wshift-count-overflow\"")
#define PL_END_QUIET _Pragma("GCC diagnostic pop")
#else
#define PL_QUIET
#define PL_END_QUIET
#endif

//: PL_OUT_OF_LINE
#if defined __GNUC__ || defined __clang__
#define PL_OUT_OF_LINE __attribute__((__noinline__))
#else
#define PL_OUT_OF_LINE
#endif
