// beside: probe.h environment.c
// optimized-in: scale
// optimized-in: widen
// optimized-in: blur
// Workers that have started before another file sets a mode compute in that mode, and give it up.
#include "probe.h"
void round_to(int mode), flush_to_zero(int on), forget(void), tell(const char *what, int with_inexact);
enum { N = 1200 };

KERNEL void scale(int n, float k, const float *restrict in, float *restrict out) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = in[y * n + x] * k;
}
KERNEL void widen(int n, long double k, const float *restrict in, double *restrict out) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = (double)(in[y * n + x] / k * k * k * k);
}
KERNEL void blur(int n, float k, const float *restrict in, float *restrict out) {
  float *t = malloc(sizeof *t * n * n);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) t[y * n + x] = in[y * n + x] * k;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = t[(y - 1) * n + x] + t[(y + 1) * n + x];
  free(t);
}

int main(void) {
  float *in = noise(N * N), *out = noise(N * N);
  double *wide = malloc(sizeof *wide * N * N);
  volatile float third = 0.3f, tiny = 1e-38f;
  for (int mode = 0; mode < 4; mode++) {
    round_to(mode % 3);
    scale(N, third, in, out);
    printf("%x ", hash(out, sizeof *out * N * N));
    widen(N, third, in, wide);
    blur(N, third, in, out);
    printf("%x %x\n", hash(wide, sizeof *wide * N * N), hash(out, sizeof *out * N * N));
  }
  for (int on = 1; on >= 0; on--) {
    flush_to_zero(on);
    scale(N, tiny, in, out);
    printf("%x\n", hash(out, sizeof *out * N * N));
  }
  /* Only the last row overflows, and only in the first call. */
  in[N * N - 5] = 3e38f;
  for (volatile float k = 2; k >= 1; k--) {
    forget();
    scale(N, k, in, out);
    tell("scale", 1);
    forget();
    blur(N, k, in, out);
    tell("blur", 0);
  }
}
