// beside: probe.h
// optimized-in: interleaved
// optimized-in: updated
// optimized-in: by_table
// Sums and differences of products keep their roundings, however the pairs are stored and computed.
#include <complex.h>
#include "probe.h"
enum { N = 600 };
#define PARAMETERS(type) int n, const type *restrict g, const type *restrict in, type *restrict out
#define COLUMNS(...) \
  for (int j = 0; j < n; j++) \
    for (int i = 0; i < n; i++) { __VA_ARGS__ }
typedef float two[2];
static float cross(float a, float b, float c, float d) { return a * b - c * d; }
KERNEL void interleaved(PARAMETERS(float)) {
  COLUMNS(out[2 * j] += in[2 * (i * n + j)] * g[2 * i] - in[2 * (i * n + j) + 1] * g[2 * i + 1];
        out[2 * j + 1] += in[2 * (i * n + j) + 1] * g[2 * i] + in[2 * (i * n + j)] * g[2 * i + 1];)
}
KERNEL void updated(PARAMETERS(two)) {
  COLUMNS(float re = in[i * n + j][0], im = in[i * n + j][1]; re *= g[i][0]; im *= g[i][0];
        out[j][0] += re - in[i * n + j][1] * g[i][1]; out[j][1] += im + in[i * n + j][0] * g[i][1];)
}
KERNEL void in_helper(PARAMETERS(two)) {
  COLUMNS(out[j][0] += cross(in[i * n + j][0], g[i][0], in[i * n + j][1], g[i][1]);
        out[j][1] += in[i * n + j][1] * g[i][0] + in[i * n + j][0] * g[i][1];)
}
KERNEL void builtin(PARAMETERS(float complex)) {
  COLUMNS(out[j] += in[i * n + j] * g[i];)
}
static const float sign[2] = {-1, 1};
KERNEL void by_table(int n, const float *restrict g, const float *restrict in, float *restrict out) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < 2 * n; x++) out[y * 2 * n + x] = in[y * 2 * n + x] * 0.7f + sign[x % 2] * g[x];
}

static void *fresh(void) { return calloc(2 * N, sizeof(float)); }
int main(void) {
  void *g = noise(2 * N), *in = noise(2 * N * N), *out[] = {fresh(), fresh(), fresh(), fresh()};
  interleaved(N, g, in, out[0]);
  updated(N, g, in, out[1]);
  in_helper(N, g, in, out[2]);
  builtin(N, g, in, out[3]);
  float *image = noise(2 * N * N);
  by_table(N, g, in, image);
  printf("%x\n", hash(image, sizeof *image * 2 * N * N));
  for (int at = 0; at < 4; at++) printf("%x\n", hash(out[at], 2 * N * sizeof(float)));
}
