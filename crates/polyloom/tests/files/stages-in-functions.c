// options: --thread-work 0
// sizes: 1 2 37
// report-has: `across` is contracted
// report-has: `late` is contracted
// report-lacks: `apart` is contracted
// report-has: `guarded` is contracted
// report-lacks: `shadowed` is contracted
// report-has: `own` is contracted
// output-count: 1 polyloom: time-tiled
// The loops of the functions that a region calls are fused, or tiled along with a loop around the
// calls. Not so where the function wants to stay apart, or would mean something else.
#include <stdio.h>
#include <stdlib.h>

static float gain = 3;

static void blur_rows(int w, int h, const float *in, float *out) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) out[y * w + x] = in[y * w + x] + in[y * w + (x ? x - 1 : 0)];
}

static int blur_columns(int w, int h, const float *in, float *out, float by) {
  int x, y;
  by *= gain;
  for (y = 1; y < h; y++)
    for (x = 0; x < w; x++) out[y * w + x] = by * (in[y * w + x] + in[(y - 1) * w + x]);
  return 0;
}

__attribute__((noinline)) static void alone(int n, const float *in, float *out) {
  for (int i = 0; i < n * n; i++) out[i] = in[i] + 1;
}

static void unless_small(int n, const float *in, float *out) {
  if (n < 2) return;
  for (int i = 0; i < n * n; i++) out[i] = in[i] + 1;
}

static void sweep(int n, double from[n][n], double to[n][n]) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4;
}

static void pipeline(int n, const float *in, float *out) {
  float *across = malloc(sizeof(float) * n * n);
  blur_rows(n, n, in, across);
  float *late = malloc(sizeof(float) * n * n);
  blur_rows(n, n, across, late);
  free(across);
  blur_columns(n, n, late, out, n / 2);
  free(late);
}

static void not_inlined(int n, const float *in, float *out) {
  float apart[n * n], guarded[n * n];
  alone(n, in, apart);
  blur_rows(n, n, apart, out);
  puts("between");
  blur_rows(n, n, in, guarded);
  unless_small(n, guarded, out);
}

static void hidden(int n, const float *in, float *out) {
  float shadowed[n * n], gain = 5;
  blur_rows(n, n, in, shadowed);
  blur_columns(n, n, shadowed, out, gain);
}

static float own[1600];

static void with_scratch(int n, const float *in, float *out) {
  for (int i = 0; i < n * n; i++) own[i] = in[i] * 2;
  for (int i = 0; i < n * n; i++) out[i] = own[i] + 1;
}

static void beside_scratch(int n, const float *in, float *out) {
  float outer[n * n];
  with_scratch(n, in, outer);
  blur_rows(n, n, outer, out);
}

static void in_time(int n, double u[n][n], double v[n][n]) {
  for (int t = 0; t < 9; t++) {
    sweep(n, u, v);
    sweep(n, v, u);
  }
}

int main(int argc, char **argv) {
  void (*kernels[])(int, const float *, float *) = {pipeline, not_inlined, hidden, beside_scratch};
  void (*volatile simulate)(int n, double u[n][n], double v[n][n]) = in_time;
  int n = argc > 1 ? atoi(argv[1]) : 37;
  static float memory[3200];
  static double grids[3200];
  for (int k = 0; k < 4 * 2; k++) {
    for (int i = 0; i < 3200; i++) grids[i] = memory[i] = 90 - i * 7 % 89;
    kernels[k / 2](n, memory, memory + (k % 2 ? 1600 : n));
    simulate(n, (void *)grids, (void *)(grids + (k % 2 ? 1600 : n)));
    for (int i = 0; i < 3200; i++) printf("%a ", memory[i] + grids[i]);
  }
}
