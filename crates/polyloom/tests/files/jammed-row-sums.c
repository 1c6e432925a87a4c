// options: --thread-work 0
// sizes: 0 1 7 24 101 270
// expect: optimized
// report-has: jammed
// output-has: $[1] += ...a[8 * i + 1][j] * x[j]
// Several rows are summed side by side, each in its own order and its own register.
#include <stdio.h>
#include <stdlib.h>

#define M 300
static double a[M][M], x[M], y[M];

static void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      y[i] += a[i][j] * x[j];
#pragma endscop
}

int main(int argc, char **argv) {
  unsigned seed = 1, hash = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++) {
      a[i][j] = ((seed = seed * 1664525u + 1013904223u) >> 24) / 256.0 + 900 * (i == j);
      x[j] = ((seed = seed * 1664525u + 1013904223u) >> 24) / 256.0 + 900 * (i == j);
      y[j] = ((seed = seed * 1664525u + 1013904223u) >> 24) / 256.0 + 900 * (i == j);
    }
  kernel(argc > 1 ? atoi(argv[1]) : 0);
  for (size_t at = 0; at < sizeof y; at++)
    hash = hash * 31 + ((unsigned char *)y)[at];
  printf("%u\n", hash);
  return 0;
}
