// options: --scheduler original
// toolchain: gcc-openmp
// beside: probe.h
// output-has: const float $ = weight(
// optimized-in: through_scalar
// optimized-in: through_helper
// optimized-in: from_table
// optimized-in: at_border
// optimized-in: hoisted
// However a rewrite makes an argument constant, the result is the library's. clang writes out
// these windows itself, so its own results vary with -O.
#include <math.h>
#include "probe.h"
enum { N = 400 };
static const float knots[] = {.1f, .2f, .3f, .4f, .5f, .6f, .7f, .8f, .9f, 1.1f, 1.2f, 1.3f, 1.4f, 1.5f, 1.6f, 1.7f, 1.8f, 1.9f, 2.1f};
static float weight(int d) { return sinhf(d * 0.07f); }
#define PARAMETERS int n, const float *restrict in, float *restrict out
#define FILTER(...) \
  for (int y = 0; y < n; y++) \
    for (int x = 9; x < n - 9; x++) { \
      float s = 0; \
      for (int d = -9; d <= 9; d++) { __VA_ARGS__ } \
      out[y * n + x] = s; \
    }
KERNEL void through_scalar(PARAMETERS) { FILTER(const float t = d * 0.13f; s += in[y * n + x + d] * tanhf(t);) }
KERNEL void through_helper(PARAMETERS) { FILTER(s += in[y * n + x + d] * weight(d);) }
KERNEL void from_table(PARAMETERS) { FILTER(s += in[y * n + x + d] * coshf(knots[d + 9]);) }
KERNEL void hoisted(PARAMETERS) { FILTER(s += in[y * n + x + d] * (float)cbrt(d + 0.3) * erfcf(y * 0.001f + d * 0.1f);) }
KERNEL void guarded(PARAMETERS) { FILTER(s += in[y * n + x] > 0 ? log10f(d + 10.7f) : 0;) }
KERNEL void extended(PARAMETERS) { FILTER(s += in[y * n + x + d] * (float)(1e9L * (sinhl(d * 0.1L) - (double)sinhl(d * 0.1L)));) }
KERNEL void at_border(int n, const float *restrict in, float *restrict out) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = in[y * n + (x < 3 ? 0 : x - 3)] * tanhf(x * 0.1f + 0.2f);
}

int main(void) {
  void (*const kernels[])(int, const float *, float *) = {through_scalar, through_helper, from_table, hoisted, guarded, extended, at_border};
  float *in = noise(N * N), *out = noise(N * N);
  for (int kernel = 0; kernel < 7; kernel++) {
    kernels[kernel](N, in, out);
    printf("%x\n", hash(out, sizeof *out * N * N));
  }
}
