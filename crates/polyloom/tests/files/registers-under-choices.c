// options: --thread-work 0
// sizes: 0 1 9 43 140
// expect: optimized
// output-has: $ = $[7] + b[
// An element that the test reads is there for the arms to read too.
#include <stdio.h>
#include <stdlib.h>

#define M 150

static void kernel(int n, int a[M][M], int b[M][M], int c[M][M]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        c[i][j] = a[i][k] + b[k][j] < c[i][j] ? a[i][k] + b[k][j] : c[i][j];
#pragma endscop
}

int main(int argc, char **argv) {
  static int a[M][M], b[M][M], c[M][M];
  unsigned seed = 1, hash = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++) {
      a[i][j] = (int)((seed = seed * 1664525u + 1013904223u) >> 24);
      b[i][j] = (int)((seed = seed * 1664525u + 1013904223u) >> 24);
      c[i][j] = (int)((seed = seed * 1664525u + 1013904223u) >> 24);
    }
  kernel(argc > 1 ? atoi(argv[1]) : 0, a, b, c);
  for (size_t at = 0; at < sizeof c; at++)
    hash = hash * 31 + ((unsigned char *)c)[at];
  printf("%u\n", hash);
  return 0;
}
