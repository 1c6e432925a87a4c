// beside: probe.h
// optimized-in: interleaved
// optimized-in: updated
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

static void *fresh(void) { return calloc(2 * N, sizeof(float)); }
int main(void) {
  void *g = noise(2 * N), *in = noise(2 * N * N), *out[] = {fresh(), fresh(), fresh(), fresh()};
  interleaved(N, g, in, out[0]);
  updated(N, g, in, out[1]);
  in_helper(N, g, in, out[2]);
  builtin(N, g, in, out[3]);
  for (int at = 0; at < 4; at++) printf("%x\n", hash(out[at], 2 * N * sizeof(float)));
}
