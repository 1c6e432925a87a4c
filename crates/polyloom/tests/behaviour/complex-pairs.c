// prints: c8cf3911
// optimized-in: mix
// output-has: re = $(in[...) - $(in[
// The parts of a complex product keep their roundings, also where gcc 12 would fuse them.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct { float re, im; } pair;
__attribute__((noinline))
void mix(int m, int n, const pair *restrict gain, const pair *restrict in, pair *restrict out) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < m; i++) {
      float re = in[i * n + j].re * gain[i].re - in[i * n + j].im * gain[i].im;
      float im = in[i * n + j].im * gain[i].re + in[i * n + j].re * gain[i].im;
      out[j].re += re;
      out[j].im += im;
    }
}

static unsigned hash(const void *p, size_t n) {
  unsigned h = 2166136261u;
  const unsigned char *b = p;
  for (size_t i = 0; i < n; i++) h = (h ^ b[i]) * 16777619u;
  return h;
}

int main(void) {
  int m = 1200, n = 1100;
  pair *gain = malloc(m * sizeof *gain), *in = malloc(m * n * sizeof *in), *out = calloc(n, sizeof *out);
  for (int i = 0; i < m; i++) gain[i].re = 0.3f + i % 7, gain[i].im = 1.7f - i % 5;
  for (int i = 0; i < m * n; i++) in[i].re = i % 101 * 0.013f, in[i].im = i % 89 * 0.017f;
  clock_t start = clock();
  mix(m, n, gain, in, out);
  fprintf(stderr, "kernel_seconds=%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  printf("%08x\n", hash(out, n * sizeof *out));
  free(gain); free(in); free(out);
  return 0;
}
