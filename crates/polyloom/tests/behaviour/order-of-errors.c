// options: --at-any-size
// sizes: 500 1100
// beside: probe.h environment.c
// optimized-in: by_columns
// optimized-in: backwards
// optimized-in: stages
// optimized-in: in_helper
// optimized-in: distances
// errno ends with the code of the call that fails last in the text's order, or keeps its value.
#include <math.h>
#include "probe.h"
void forget(void), tell(const char *what, int with_inexact);

KERNEL void by_columns(int n, const float *restrict in, float *restrict out) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) out[y * n + x] = logf(in[y * n + x]);
}
KERNEL void backwards(int n, const float *restrict in, float *restrict out) {
  for (int x = n - 1; x >= 0; x--)
    for (int y = n - 1; y >= 0; y--) out[y * n + x] = logf(in[y * n + x]);
}
KERNEL void stages(int n, const float *restrict in, float *restrict out) {
  float *t = malloc(sizeof *t * n * n);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) t[y * n + x] = sqrtf(in[y * n + x]);
  for (int y = 1; y < n; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = t[(y - 1) * n + x] + expf(200 - 200 * in[y * n + x] * in[y * n + x]);
  free(t);
}
static float root(float v) {
  if (v > 9) return v;
  return sqrtf(v);
}
KERNEL void in_helper(int n, const float *restrict in, float *restrict out) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) out[y * n + x] = root(in[y * n + x]);
}
KERNEL void distances(int n, const float *restrict in, float *restrict out) {
  for (int i = 0; i < n / 5; i++)
    for (int j = 0; j < n / 5; j++)
      for (int k = 0; k < n / 5; k++) out[i * n + j] += sqrtf(in[5 * i * n + k] * in[k * n + j]);
}

int main(int argc, char **argv) {
  const int N = atoi(argv[argc - 1]);
  void (*const kernels[])(int, const float *, float *) = {by_columns, backwards, stages, in_helper, distances};
  /* The places of a negative number and of a zero. */
  const int places[][2] = {{-1, -1}, {(N - 100) * N + 3, 7 * N + 90}, {7 * N + 90, (N - 100) * N + 3}, {(N - 5) * N, -1}, {-1, 3 * N}};
  float *in = noise(N * N), *out = noise(N * N);
  for (int kernel = 0; kernel < 5; kernel++)
    for (int one = 0; one < 5; one++) {
      for (int i = 0; i < N * N; i++) in[i] = i == places[one][0] ? -1 : i == places[one][1] ? 0 : 1;
      forget();
      kernels[kernel](N, in, out);
      tell("after", 0);
    }
}
