// options: --thread-work 0 --target avx2
// options: --serial --target sse2
// sizes: 0 1 5 6 8 13 24 103
// expect: optimized
// output-has: $ $[2] = {{0}}
// output-has: $ $[6] = {{0}}
// Blocks that the edge cuts keep their whole rows, and then their whole columns, in registers.
#include <stdio.h>
#include <stdlib.h>

#define M 150

static void kernel(int n, double a[M][M], double b[M][M], double c[M][M]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n + 3; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
#pragma endscop
}

int main(int argc, char **argv) {
  static double a[M][M], b[M][M], c[M][M];
  unsigned seed = 1, hash = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++) {
      a[i][j] = (double)((seed = seed * 1664525u + 1013904223u) >> 24) / 256;
      b[i][j] = (double)((seed = seed * 1664525u + 1013904223u) >> 24) / 256;
      c[i][j] = (double)((seed = seed * 1664525u + 1013904223u) >> 24) / 256;
    }
  kernel(argc > 1 ? atoi(argv[1]) : 0, a, b, c);
  for (size_t at = 0; at < sizeof c; at++)
    hash = hash * 31 + ((unsigned char *)c)[at];
  printf("%u\n", hash);
  return 0;
}
