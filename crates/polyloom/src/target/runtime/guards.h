// The run-time tests.

//: PL_OWN_FUNCTIONS
/* In a shared library, another module may replace the functions of this file. */
#if defined __ELF__ && defined __PIC__ && !defined __PIE__ && !defined __clang__
#define PL_OWN_FUNCTIONS 0
#else
#define PL_OWN_FUNCTIONS 1
#endif

//: PL_QUIETLY
// On other targets the value fails the test of its size, so that the original loops run.
/* Evaluates with floating-point traps off, and leaves the flags as they were. */
#if defined __GNUC__ && defined __SSE2_MATH__
#define PL_QUIETLY(pl_value) __extension__({ \
  const unsigned pl_state = __builtin_ia32_stmxcsr(); \
  volatile pl_int pl_result; \
  __builtin_ia32_ldmxcsr(pl_state | 0x1f80); \
  pl_result = (pl_value); \
  __builtin_ia32_ldmxcsr(pl_state); \
  pl_result; })
#elif defined __GNUC__ && defined __aarch64__
#define PL_QUIETLY(pl_value) __extension__({ \
  unsigned long long pl_modes, pl_flags; \
  volatile pl_int pl_result; \
  __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(pl_modes), "=r"(pl_flags)); \
  __asm__ volatile("msr fpcr, %0" : : "r"(pl_modes & ~0x9f00ULL) : "memory"); \
  pl_result = (pl_value); \
  __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(pl_modes), "r"(pl_flags) : "memory"); \
  pl_result; })
#else
#define PL_QUIETLY(pl_value) (1LL << 62)
#endif

//: pl_scale
/* The product, or 2^58 if that is beyond 2^52 in size. */
static inline pl_int pl_scale(pl_int pl_a, pl_int pl_b) {
  const pl_int pl_most = pl_b ? (1LL << 52) / (pl_b < 0 ? -pl_b : pl_b) : 1LL << 58;
  return pl_a > pl_most || pl_a < -pl_most ? 1LL << 58 : pl_a * pl_b;
}

//: pl_address
#ifdef __UINTPTR_TYPE__
typedef __UINTPTR_TYPE__ pl_address;
#else
#include <stdint.h>
typedef uintptr_t pl_address;
#endif

//: pl_span
typedef struct { pl_address pl_from, pl_to; } pl_span;

//: pl_elements
/* The bytes of the elements from first to last. */
static inline pl_span pl_elements(pl_address pl_base, pl_address pl_size, pl_int pl_first, pl_int pl_last) {
  pl_span pl_s = {pl_base + pl_size * (pl_address)pl_first, pl_base + pl_size * ((pl_address)pl_last + 1)};
  return pl_s;
}

//: pl_join
static inline pl_span pl_join(pl_span pl_a, pl_span pl_b) {
  if (pl_a.pl_to < pl_a.pl_from) return pl_a;
  if (!pl_a.pl_to || pl_b.pl_to < pl_b.pl_from) return pl_b;
  if (pl_b.pl_to && pl_b.pl_from < pl_a.pl_from) pl_a.pl_from = pl_b.pl_from;
  if (pl_b.pl_to > pl_a.pl_to) pl_a.pl_to = pl_b.pl_to;
  return pl_a;
}

//: pl_apart
/* A span that wraps around the end of memory counts as meeting all others. */
static inline int pl_apart(pl_span pl_a, pl_span pl_b) {
  return pl_a.pl_from <= pl_a.pl_to && pl_b.pl_from <= pl_b.pl_to &&
         (pl_a.pl_to <= pl_b.pl_from || pl_b.pl_to <= pl_a.pl_from);
}

//: pl_use
typedef struct { pl_span pl_s; int pl_written; } pl_use;

//: pl_all_apart
/* Whether no written span meets another. The table has room for twice its n entries. It is
   sorted by merging its ascending runs, so rows that lie in order cost linear time. */
static inline int pl_all_apart(pl_use *pl_a, pl_int pl_n) {
  pl_use *pl_b = pl_a + pl_n, *pl_c;
  pl_int pl_runs, pl_i, pl_j, pl_k, pl_mid, pl_end;
  pl_address pl_any = 0, pl_changed = 0;
  do {
    for (pl_runs = pl_k = 0; pl_k < pl_n; pl_runs++) {
      pl_mid = pl_k + 1;
      while (pl_mid < pl_n && pl_a[pl_mid - 1].pl_s.pl_from <= pl_a[pl_mid].pl_s.pl_from) pl_mid++;
      pl_end = pl_mid + (pl_mid < pl_n);
      while (pl_end < pl_n && pl_a[pl_end - 1].pl_s.pl_from <= pl_a[pl_end].pl_s.pl_from) pl_end++;
      for (pl_i = pl_k, pl_j = pl_mid; pl_k < pl_end; pl_k++) {
        int pl_left = pl_j == pl_end || (pl_i < pl_mid && pl_a[pl_i].pl_s.pl_from <= pl_a[pl_j].pl_s.pl_from);
        pl_b[pl_k] = pl_a[pl_left ? pl_i++ : pl_j++];
      }
    }
    pl_c = pl_a, pl_a = pl_b, pl_b = pl_c;
  } while (pl_runs > 1);
  for (pl_k = 0; pl_k < pl_n; pl_k++) {
    pl_span pl_s = pl_a[pl_k].pl_s;
    if (pl_s.pl_to < pl_s.pl_from || pl_s.pl_from < (pl_a[pl_k].pl_written ? pl_any : pl_changed)) return 0;
    if (pl_s.pl_to > pl_any) pl_any = pl_s.pl_to;
    if (pl_a[pl_k].pl_written) pl_changed = pl_s.pl_to;
  }
  return 1;
}
