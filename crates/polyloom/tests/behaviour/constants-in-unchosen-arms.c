// flags: -frounding-math -ftrapping-math
// beside: probe.h environment.c
// optimized-in: unit
// Under these flags the compiler leaves inexact constants to run time, where only a chosen arm may
// compute them. The second round is in a child, where OpenMP starts again.
#include <sys/wait.h>
#include <unistd.h>
#include "probe.h"
void forget(void), tell(const char *what, int with_inexact);
enum { N = 1100 };
#define EACH(...) \
  for (int y = 0; y < n; y++) \
    for (int x = 0; x < n; x++) { \
      float v = a[y * n + x]; \
      __VA_ARGS__ \
      out[y * n + x] = v; \
    }
static float mix(float from, float to, float t) { return from + t * (to - from); }
KERNEL void unit(int n, const float *restrict a, float *restrict out) { EACH(v = v > 1 ? v * (1.0f / 255) : v;) }
KERNEL void narrowed(int n, const float *restrict a, float *restrict out) { EACH(if (v > 1) v = 0.1;) }
KERNEL void mixed(int n, const float *restrict a, float *restrict out) { EACH(v = v > 1 ? mix(0.1f, 0.7f, v) : v;) }

int main(void) {
  void (*const kernels[])(int, const float *, float *) = {unit, narrowed, mixed};
  float *a = noise(N * N), *out = noise(N * N);
  for (int round = 0; round < 2; round++) {
    if (round && fork()) return wait(0) < 0;
    for (int kernel = 0; kernel < 3; kernel++) {
      forget();
      kernels[kernel](round && !kernel ? 300 : N, a, out);
      tell("after", 1), fflush(stdout);
    }
  }
}
