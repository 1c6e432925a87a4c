// What the vector code of gangs needs beyond the operators of GNU C. A name that ends in 4X8 is for
// eight lanes of four bytes.

//: PL_VECTOR_BYTES
/* Loops that are written for wider vectors than these run as scalar code. */
#if !defined __x86_64__ || !defined __SSE2__ || !(__clang_major__ >= 10 || (!defined __clang__ && __GNUC__ >= 12))
#define PL_VECTOR_BYTES 0
#elif defined __AVX2__
#define PL_VECTOR_BYTES 32
#else
#define PL_VECTOR_BYTES 16
#endif

//: PL_AS
#define PL_AS(pl_type, pl_bytes, pl_a) ((pl_type __attribute__((__vector_size__(pl_bytes))))(pl_a))

//: PL_FIRST_LANE
#define PL_FIRST_LANE(pl_lanes) __builtin_ctz((unsigned)(pl_lanes))

//: PL_LIVE_LANES
/* The lanes whose operands count. In the others they become harmless, unless the build ignores flags and traps. */
#if defined __NO_TRAPPING_MATH__ || defined __FAST_MATH__
#define PL_LIVE_LANES(pl_mask, pl_zero) ((void)(pl_zero), (pl_mask) | -1)
#elif defined __clang__
#define PL_LIVE_LANES(pl_mask, pl_zero) ((pl_mask) ^ (pl_zero))
#else
#define PL_LIVE_LANES(pl_mask, pl_zero) ((void)(pl_zero), (pl_mask))
#endif

//: PL_LANES_4X8
#define PL_LANES_4X8(pl_mask) __builtin_ia32_movmskps256(PL_AS(float, 32, pl_mask))
//: PL_LANES_8X4
#define PL_LANES_8X4(pl_mask) __builtin_ia32_movmskpd256(PL_AS(double, 32, pl_mask))
//: PL_LANES_4X4
#define PL_LANES_4X4(pl_mask) __builtin_ia32_movmskps(PL_AS(float, 16, pl_mask))
//: PL_LANES_8X2
#define PL_LANES_8X2(pl_mask) __builtin_ia32_movmskpd(PL_AS(double, 16, pl_mask))

//: PL_ROOT_4X8
#define PL_ROOT_4X8 __builtin_ia32_sqrtps256
//: PL_ROOT_8X4
#define PL_ROOT_8X4 __builtin_ia32_sqrtpd256
//: PL_ROOT_4X4
#define PL_ROOT_4X4 __builtin_ia32_sqrtps
//: PL_ROOT_8X2
#define PL_ROOT_8X2 __builtin_ia32_sqrtpd

//: PL_ROUND_4X8
#define PL_ROUND_4X8 __builtin_ia32_roundps256
//: PL_ROUND_8X4
#define PL_ROUND_8X4 __builtin_ia32_roundpd256
//: PL_ROUND_4X4
#define PL_ROUND_4X4 __builtin_ia32_roundps

//: PL_LESS_4X8
#define PL_LESS_4X8(pl_a, pl_b) __builtin_ia32_cmpps256(pl_a, pl_b, 17)
//: PL_LESS_8X4
#define PL_LESS_8X4(pl_a, pl_b) __builtin_ia32_cmppd256(pl_a, pl_b, 17)
//: PL_LESS_4X4
#define PL_LESS_4X4(pl_a, pl_b) __builtin_ia32_cmpps(pl_a, pl_b, 17)

//: PL_LOAD_4X8
#define PL_LOAD_4X8(pl_at, pl_mask) __builtin_ia32_maskloadps256((const void *)(pl_at), pl_mask)
//: PL_LOAD_8X4
#define PL_LOAD_8X4(pl_at, pl_mask) __builtin_ia32_maskloadpd256((const void *)(pl_at), pl_mask)
//: PL_LOAD_4X4
#define PL_LOAD_4X4(pl_at, pl_mask) __builtin_ia32_maskloadps((const void *)(pl_at), pl_mask)

//: PL_STORE_4X8
#define PL_STORE_4X8(pl_at, pl_mask, pl_a) __builtin_ia32_maskstoreps256((void *)(pl_at), pl_mask, PL_AS(float, 32, pl_a))
//: PL_STORE_8X4
#define PL_STORE_8X4(pl_at, pl_mask, pl_a) __builtin_ia32_maskstorepd256((void *)(pl_at), pl_mask, PL_AS(double, 32, pl_a))
//: PL_STORE_4X4
#define PL_STORE_4X4(pl_at, pl_mask, pl_a) __builtin_ia32_maskstoreps((void *)(pl_at), pl_mask, PL_AS(float, 16, pl_a))

//: PL_DOUBLES
#define PL_DOUBLES(pl_lanes, pl_a) __builtin_convertvector(pl_a, double __attribute__((__vector_size__(8 * pl_lanes))))
//: PL_QUOTIENT
/* pl_a / pl_b. Half a unit more keeps a whole quotient from being rounded below itself. */
#define PL_QUOTIENT(pl_lanes, pl_a, pl_b) __builtin_convertvector( \
  (PL_DOUBLES(pl_lanes, pl_a) + PL_DOUBLES(pl_lanes, ((pl_a) >> 31) | 1) * (double)0.5f) / PL_DOUBLES(pl_lanes, pl_b), __typeof__(pl_a))

//: PL_IS_INEXACT
/* Whether one more inexact result would neither change the flags nor trap. */
#define PL_IS_INEXACT ((__builtin_ia32_stmxcsr() & 0x1020) == 0x1020)
//: PL_HOLD_FLAGS PL_RESTORE_FLAGS
#define PL_SET_FLAGS(pl_flags) __asm__ __volatile__("ldmxcsr %0" : : "m"((unsigned){pl_flags}) : "memory")
#define PL_HOLD_FLAGS(pl_flags) const unsigned pl_flags = __builtin_ia32_stmxcsr(); \
  if (!(pl_flags & 0x1000)) PL_SET_FLAGS(pl_flags | 0x1000); else __asm__ __volatile__("" : : : "memory")
#define PL_RESTORE_FLAGS(pl_flags) if ((pl_flags & 0x1020) != 0x1020) PL_SET_FLAGS(pl_flags)
