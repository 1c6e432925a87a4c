// options: --at-any-size
// toolchain: gcc-openmp
// beside: probe.h environment.c
// output-has: / $(...a[y * ... + x], 1)
// optimized-in: nested
// An arm that is not chosen raises no flag, not even that of an inexact result. clang does not keep
// flags, so only gcc's are compared.
#include <math.h>
#include "probe.h"
void forget(void), tell(const char *what, int with_inexact);
enum { N = 1100 };
#define PARAMETERS int n, const float *restrict a, const float *restrict b, const int *restrict k, float *restrict out
#define EACH(...) \
  for (int y = 0; y < n; y++) \
    for (int x = 0; x < n; x++) { \
      const int i = y * n + x; \
      __VA_ARGS__ \
    }
static float ratio(float p, float q) {
  if (q == 0) return 1;
  return p / q;
}
KERNEL void product(PARAMETERS) { EACH(out[i] = a[i] > 0 ? b[i] * b[i] : 0;) }
KERNEL void sum(PARAMETERS) { EACH(out[i] = a[i] <= 0 ? 1 : (b[i] + 0.1f) * 0.3f - b[i];) }
KERNEL void inverse(PARAMETERS) { EACH(float v = 2; if (a[i] != 0) v = 1 / a[i] + b[i]; out[i] = v;) }
KERNEL void nested(PARAMETERS) { EACH(out[i] = a[i] > 0 ? (b[i] < 2 ? b[i] / a[i] : b[i] > 5 ? -b[i] * 2 : 3) : a[i] * 2;) }
KERNEL void both(PARAMETERS) { EACH(out[i] = a[i] > 0 && b[i] / a[i] > 1 ? 1 : 2;) }
KERNEL void either(PARAMETERS) { EACH(out[i] = a[i] == 0 || b[i] > 1 ? 1 : 2;) }
KERNEL void helper(PARAMETERS) { EACH(out[i] = a[i] > 0 ? ratio(b[i], a[i]) : ratio(2, a[i]);) }
KERNEL void count(PARAMETERS) { EACH(out[i] = a[i] > 0 ? b[i] / k[i] : 0;) }
KERNEL void whole(PARAMETERS) { EACH(out[i] = a[i] > 0 ? k[i] : a[i];) }
KERNEL void narrowed(PARAMETERS) { EACH(out[i] = a[i] > 0 ? (float)(b[i] * 0.5) + fabsf(b[i]) : 0;) }
KERNEL void update(PARAMETERS) { EACH(float v = a[i]; if (v > 0) v *= b[i]; out[i] = v;) }

int main(void) {
  void (*const kernels[])(int, const float *, const float *, const int *, float *) = {
      product, sum, inverse, nested, both, either, helper, count, whole, narrowed, update};
  const float awkward[] = {NAN, INFINITY, 3e38f, 1e-45f, 0.1f, 0, __builtin_nansf("")};
  float *a = noise(N * N), *b = noise(N * N), *out = noise(N * N);
  int *k = malloc(sizeof *k * N * N);
  for (int chosen = 0; chosen < 2; chosen++) {
    for (int i = 0; i < N * N; i++) a[i] = chosen && i % 3 == 0, b[i] = a[i] ? 4 : awkward[i % 7], k[i] = a[i] ? 2 : i % 2 * 16777217;
    for (int kernel = 0; kernel < 11; kernel++) {
      forget();
      kernels[kernel](N, a, b, k, out);
      tell("after", 1);
      printf("%x\n", hash(out, sizeof *out * N * N));
    }
  }
}
