// options: --thread-work 0
// sizes: 0 1 7 24 101 270
// expect: optimized
// report-has: jammed
// Rows advance together until they reach the elements that they compute themselves.
#include <stdio.h>
#include <stdlib.h>

#define M 300
static double a[M][M], x[M];

static void kernel(int n) {
#pragma scop
  for (int i = n - 1; i >= 0; i--) {
    for (int j = n - 1; j > i; j--)
      x[i] -= a[i][j] * x[j];
    x[i] /= a[i][i];
  }
#pragma endscop
}

int main(int argc, char **argv) {
  unsigned seed = 1, hash = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++) {
      a[i][j] = ((seed = seed * 1664525u + 1013904223u) >> 24) / 256.0 + 900 * (i == j);
      x[j] = ((seed = seed * 1664525u + 1013904223u) >> 24) / 256.0 + 900 * (i == j);
    }
  kernel(argc > 1 ? atoi(argv[1]) : 0);
  for (size_t at = 0; at < sizeof x; at++)
    hash = hash * 31 + ((unsigned char *)x)[at];
  printf("%u\n", hash);
  return 0;
}
