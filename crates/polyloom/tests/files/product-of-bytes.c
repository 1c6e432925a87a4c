// options: --thread-work 0
// sizes: 0 1 7 24 101 270
// expect: optimized
// report-has: register-blocked
// output-count: 2 int *const $ =
// Narrow operands are promoted before they meet the wider result.
#include <stdio.h>
#include <stdlib.h>

#define M 300
static unsigned char a[M][M], b[M][M];
static int c[M][M];

static void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
#pragma endscop
}

int main(int argc, char **argv) {
  unsigned seed = 1, hash = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++) {
      a[i][j] = (seed = seed * 1664525u + 1013904223u) >> 24;
      b[i][j] = (seed = seed * 1664525u + 1013904223u) >> 24;
      c[i][j] = (seed = seed * 1664525u + 1013904223u) >> 24;
    }
  kernel(argc > 1 ? atoi(argv[1]) : 0);
  for (size_t at = 0; at < sizeof c; at++)
    hash = hash * 31 + ((unsigned char *)c)[at];
  printf("%u\n", hash);
  return 0;
}
