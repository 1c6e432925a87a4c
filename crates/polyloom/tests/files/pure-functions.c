// sizes: 0 1 40
// expect: optimized refused refused
// report-lacks: threaded
// A `pure` function from another file may be reordered, on one thread, where the loops change nothing
// that it could read. The label only lets the file link.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

extern float curve(float) __asm__("cbrtf") __attribute__((pure));

static float tone[1600];

static void hidden(int n, float *restrict out) {
#pragma scop
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++) out[r * n + c] = curve(r + 2 * c);
#pragma endscop
}

static void visible(int n, float *out) {
#pragma scop
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++) out[r * n + c] += curve(r);
#pragma endscop
}

static void with_errors(int n, float *restrict out) {
#pragma scop
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++) out[r * n + c] += curve(r) * sqrtf(c);
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 40;
  hidden(n, tone);
  visible(n, tone);
  with_errors(n, tone);
  for (int i = 0; i < n * n; i++) printf("%a ", tone[i]);
}
