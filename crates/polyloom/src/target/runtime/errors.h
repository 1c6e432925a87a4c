// errno, which generated code leaves as the original would.

//: PL_ERRNO
// `errno.h` would bring names that the user may have taken. The access is volatile because gcc
// takes some functions that set it, such as `sin`, to have no effect.
#if !__STDC_HOSTED__ && !defined _OPENMP
static int pl_no_errno;
#define PL_ERRNO pl_no_errno
#elif defined __GNUC__ && defined __linux__ && !defined __ANDROID__
extern int *pl_errno_location(void) __asm__("__errno_location") __attribute__((__const__, __visibility__("default")));
#define PL_ERRNO (*(volatile int *)pl_errno_location())
#else
#include <errno.h>
#define PL_ERRNO errno
#endif

//: pl_watch_errors pl_error PL_NOTE_ERROR pl_last_error
/* errno ends as the math function that failed last in the original order left it. Each thread keeps
   its latest failure, with the place in that order. */
typedef struct { int pl_code; pl_int pl_time[33]; } pl_error;

static inline void pl_keep_later(pl_error *pl_kept, int pl_code, const pl_int *pl_time, int pl_length) {
  int pl_at = 0;
  /* Any code but EDOM and ERANGE is left over from a library that starts threads. */
  if (pl_code != 33 && pl_code != 34) return;
  while (pl_kept->pl_code && pl_at < pl_length && pl_time[pl_at] == pl_kept->pl_time[pl_at]) pl_at++;
  if (pl_kept->pl_code && pl_at < pl_length && pl_time[pl_at] < pl_kept->pl_time[pl_at]) return;
  pl_kept->pl_code = pl_code;
  for (pl_at = 0; pl_at < 33; pl_at++) pl_kept->pl_time[pl_at] = pl_at < pl_length ? pl_time[pl_at] : 0;
}

#ifdef __NO_MATH_ERRNO__
#define PL_NOTE_ERROR(pl_kept, ...) (void)(pl_kept)
#else
#define PL_NOTE_ERROR(pl_kept, ...) \
  do if (PL_ERRNO) { \
    const pl_int pl_now[] = {__VA_ARGS__}; \
    pl_keep_later(pl_kept, PL_ERRNO, pl_now, (int)(sizeof pl_now / sizeof *pl_now)); \
    PL_ERRNO = 0; \
  } while (0)
#endif

/* Returns what errno was. */
static inline int pl_watch_errors(pl_error *pl_kept, int pl_count) {
  const int pl_before = PL_ERRNO;
  while (pl_count > 0) pl_kept[--pl_count].pl_code = 0;
  PL_ERRNO = 0;
  return pl_before;
}

static inline int pl_last_error(pl_error *pl_kept, int pl_count, int pl_before) {
  while (--pl_count > 0) pl_keep_later(pl_kept, pl_kept[pl_count].pl_code, pl_kept[pl_count].pl_time, 33);
  return pl_kept->pl_code ? pl_kept->pl_code : pl_before;
}
