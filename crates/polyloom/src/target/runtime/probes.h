// What a build for `profile` or `tune` records of its hot nests.

//: PL_PROBE
extern char *pl_getenv(const char *) __asm__("getenv");
extern void *pl_fopen(const char *, const char *) __asm__("fopen");
extern int pl_fprintf(void *, const char *, ...) __asm__("fprintf");
extern int pl_vfprintf(void *, const char *, __builtin_va_list) __asm__("vfprintf");
extern int pl_fclose(void *) __asm__("fclose");
extern int *pl_errno_place(void) __asm__("__errno_location");
/* Logs one call in the name of all since the last that it logged, at ever longer intervals. */
static __attribute__((noinline, cold, unused)) void pl_log(unsigned long *pl_calls, const char *pl_format, ...) {
  const int pl_before = *pl_errno_place();
  const char *const pl_path = pl_getenv("POLYLOOM_PROBES");
  void *const pl_file = pl_path ? pl_fopen(pl_path, "a") : 0;
  if (pl_file) {
    __builtin_va_list pl_values;
    __builtin_va_start(pl_values, pl_format);
    pl_fprintf(pl_file, "%lu ", pl_calls[0] > pl_calls[2] ? pl_calls[0] - pl_calls[2] : 1);
    pl_vfprintf(pl_file, pl_format, pl_values);
    __builtin_va_end(pl_values);
    pl_fclose(pl_file);
  }
  pl_calls[2] = pl_calls[0];
  pl_calls[1] = pl_calls[0] + pl_calls[0] / 32;
  *pl_errno_place() = pl_before;
}
#define PL_PROBE(...) __extension__({ \
  static unsigned long pl_calls[3]; \
  if (__builtin_expect(++pl_calls[0] > pl_calls[1], 0)) pl_log(pl_calls, __VA_ARGS__); \
  0; })
