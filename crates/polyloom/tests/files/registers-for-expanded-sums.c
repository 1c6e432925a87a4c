// options: --thread-work 0
// sizes: 0 1 5 70
// expect: optimized
// output-has: $ += step * step;
// Each step has an `error` of its own, in a buffer. The inner loop still adds to a variable.
#include <stdio.h>
#include <stdlib.h>

#define M 150

static void kernel(int n, double a[M][M], double b[M][M], double c[M][M]) {
#pragma scop
  for (int t = 0; t < n; t++) {
    double error = 0;
    for (int y = 1; y < n; y++)
      for (int x = 1; x < n; x++) {
        b[y][x] = 0.25 * (a[y - 1][x] + a[y + 1][x] + a[y][x - 1] + a[y][x + 1]);
        double step = b[y][x] - a[y][x];
        error += step * step;
      }
    c[0][t] = error;
    for (int y = 1; y < n; y++)
      for (int x = 1; x < n; x++)
        a[y][x] = b[y][x];
  }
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
