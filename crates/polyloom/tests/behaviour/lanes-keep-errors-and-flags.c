// options: --vectorize always
// flags: -ftrapping-math
// sizes: 0 1 9 45
// beside: images.h
// output-has: PL_ROOT_
// output-has: PL_VECTOR_BYTES
// A root that a test rules out sets nothing. One that is taken sets errno and the flag.
#include "images.h"
#include <errno.h>
#include <fenv.h>
#include <math.h>

KEEP void roots(int n, float *out, const float *in, float least) {
  EACH(n) if (in[y * n + x] > least) out[y * n + x] = sqrtf(in[y * n + x]) + floorf(8 * in[y * n + x]);
}

KEEP void bounded(int n, float *out, const float *in, const float *limit) {
  EACH(n) out[y * n + x] = fmaxf(fminf(in[y * n + x], limit[y * n + x]), -0.5f);
}

KEEP void quotients(int n, int *out, const int *a, const int *b) {
  EACH(n) if (b[y * n + x]) out[y * n + x] = a[y * n + x] / b[y * n + x] + a[y * n + x] % b[y * n + x];
}

static void observe(int n, const void *result, int flags) {
  printf("%d %d ", errno, fetestexcept(flags));
  show(n, result);
  errno = 0;
  feclearexcept(FE_ALL_EXCEPT);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  float *in = noise(n), *out = noise(n), *limit = noise(n);
  int *a = malloc(n * n * sizeof *a + 1), *b = malloc(n * n * sizeof *b + 1), *c = calloc(n * n + 1, sizeof *c);
  for (int i = 0; i < n * n; i++) a[i] = (int)(in[i] * 2e9), b[i] = (int)(limit[i] * 5), limit[i] = i % 5 ? limit[i] : NAN;
  observe(n, out, 0);
  roots(n, out, in, 0), observe(n, out, FE_INVALID);
  roots(n, out, in, -0.9f), observe(0, out, FE_INVALID);
  bounded(n, out, in, limit), observe(n, out, FE_INVALID);
  bounded(n, out, limit, in), observe(n, out, FE_INVALID);
  quotients(n, c, a, b), observe(n, c, FE_ALL_EXCEPT);
}
