// The one block that holds a region's large buffers.

//: PL_LIBC
// The builtins need no header, whose names the user may have taken.
#ifdef __GNUC__
#define PL_LIBC(pl_name) __builtin_##pl_name
#else
#include <stdlib.h>
#define PL_LIBC(pl_name) pl_name
#endif

//: pl_allocate
/* Null if there is no room. Its 64 spare bytes let the buffers start on a cache line. */
static inline void *pl_allocate(pl_int pl_bytes) {
  const pl_int pl_most = 1LL << (sizeof(sizeof 0) > 4 ? 46 : 8 * sizeof(sizeof 0) - 2);
  const int pl_before = PL_ERRNO;
  void *const pl_block = pl_bytes >= 0 && pl_bytes < pl_most ? PL_LIBC(malloc)(pl_bytes + 64ULL) : 0;
  PL_ERRNO = pl_before;
  return pl_block;
}

//: pl_release
static inline void pl_release(void *pl_block) {
  const int pl_before = PL_ERRNO;
  PL_LIBC(free)(pl_block);
  PL_ERRNO = pl_before;
}

//: pl_times
/* A product of positive sizes, held at 2^46: more than can be allocated. */
static inline pl_int pl_times(pl_int pl_a, pl_int pl_b) {
  return pl_a > (1LL << 46) / pl_b ? 1LL << 46 : pl_a * pl_b;
}

//: pl_pitch
/* Rows start an odd number of cache lines apart, so that they share no cache set. */
static inline pl_int pl_pitch(pl_int pl_length, pl_int pl_per_line) {
  return ((pl_length + pl_per_line - 1) / pl_per_line | 1) * pl_per_line;
}

//: pl_part
typedef struct { pl_int pl_offset, pl_bytes; } pl_part;

//: pl_reserve
/* Adds room for a buffer to the total, in whole cache lines and once for each thread. */
static inline pl_part pl_reserve(pl_int *pl_total, pl_int pl_cells, pl_int pl_size, pl_int pl_threads) {
  pl_part pl_p = {*pl_total, (pl_times(pl_cells, pl_size) + 63) / 64 * 64};
  *pl_total += pl_times(pl_p.pl_bytes, pl_threads);
  return pl_p;
}

//: pl_start
static inline void *pl_start(char *pl_block, pl_part pl_p, pl_int pl_thread) {
#ifdef __UINTPTR_TYPE__
  pl_block += -(__UINTPTR_TYPE__)pl_block % 64;
#endif
  return pl_block + pl_p.pl_offset + pl_thread * pl_p.pl_bytes;
}
