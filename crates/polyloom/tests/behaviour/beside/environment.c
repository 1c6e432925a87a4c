/* Sets and reads the state of the calling thread, out of sight of the file with the loops. */
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <stdio.h>
void round_to(int mode) { fesetround((int[]){FE_TONEAREST, FE_UPWARD, FE_TOWARDZERO}[mode]); }
void flush_to_zero(int on) {
#ifdef __SSE__
  __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~0x8040u) | (on ? 0x8040u : 0));
#else
  (void)on;
#endif
}
void forget(void) {
  errno = EINTR;
  feclearexcept(FE_ALL_EXCEPT);
}
void tell(const char *what, int with_inexact) {
  const int code = errno, flags = fetestexcept(FE_ALL_EXCEPT & ~(with_inexact ? 0 : FE_INEXACT));
  printf("%s: errno %d, flags %x\n", what, code, flags);
}
