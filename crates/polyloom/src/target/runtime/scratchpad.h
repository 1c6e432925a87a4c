// The scratchpad, and the copies to and from it. `$BYTES` and `$SECTION` stand for the file's own.

//: PL_FENCE
/* Keeps the compiler from moving an access to a buffer across a copy, or into another's lifetime. */
#ifdef __GNUC__
#define PL_FENCE __asm__ __volatile__("" ::: "memory")
#else
#define PL_FENCE (void)0
#endif

//: PL_ON_CHIP
/* All regions of this file share one block. */
#ifdef POLYLOOM_SCRATCHPAD
#define PL_BLOCK ((char *)(POLYLOOM_SCRATCHPAD))
#else
#ifdef __GNUC__
#define PL_SECTION __attribute__((__section__("$SECTION"), __aligned__(16)))
#else
#define PL_SECTION
#endif
static union { char pl_bytes[$BYTES]; long double pl_aligned; } pl_scratchpad PL_SECTION;
#define PL_BLOCK pl_scratchpad.pl_bytes
#endif
// A build in which the type has grown fails to compile.
#define PL_ON_CHIP(pl_type, pl_size, pl_at) \
  ((pl_type *)(void *)(PL_BLOCK + (pl_at) + 0 * sizeof(char[sizeof(pl_type) <= (pl_size) ? 1 : -1])))

//: PL_COPY
#ifdef __GNUC__
#define PL_MEMCPY __builtin_memcpy
#else
#include <string.h>
#define PL_MEMCPY memcpy
#endif
#define PL_COPY(pl_tag, pl_to, pl_from, pl_rows, pl_row_bytes, pl_to_pitch, pl_from_pitch) do { \
    long pl_row; \
    for (pl_row = 0; pl_row < (pl_rows); pl_row++) \
      PL_MEMCPY((char *)(pl_to) + pl_row * (pl_to_pitch), (const char *)(pl_from) + pl_row * (pl_from_pitch), \
                (unsigned long)(pl_row_bytes)); \
  } while (0)

//: PL_START
#define PL_START(pl_tag, pl_to, pl_from, pl_rows, pl_row_bytes, pl_to_pitch, pl_from_pitch) do { \
    void *const pl_target = (pl_to); \
    const void *const pl_source = (pl_from); \
    const long pl_height = (long)(pl_rows), pl_width = (long)(pl_row_bytes); \
    PL_FENCE; \
    POLYLOOM_DMA_START(pl_tag, pl_target, pl_source, pl_height, pl_width, ((long)(pl_to_pitch)), ((long)(pl_from_pitch))); \
  } while (0)

//: PL_START_ROW
#define PL_START_ROW(pl_tag, pl_to, pl_from, pl_count) PL_START(pl_tag, pl_to, pl_from, 1, pl_count, pl_count, pl_count)

//: PL_WAIT
#define PL_WAIT(pl_tag) do { POLYLOOM_DMA_WAIT(pl_tag); PL_FENCE; } while (0)
