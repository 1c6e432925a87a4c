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
