// options: --thread-work 0 --vectorize never
// sizes: 0 1 9 140
// expect: optimized
// output-has: $ += a[y + 2][x + 2] * $[8];
// The sum is stored once per pixel, and the weights are read once per row.
#include <stdio.h>
#include <stdlib.h>

#define M 150

static void kernel(int n, float a[M][M], float b[M][M], float c[M][M]) {
#pragma scop
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      for (int u = 0; u < 3; u++)
        for (int v = 0; v < 3; v++)
          c[y][x] += a[y + u][x + v] * b[u][v];
#pragma endscop
}

int main(int argc, char **argv) {
  static float a[M][M], b[M][M], c[M][M];
  unsigned seed = 1, hash = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++) {
      a[i][j] = (float)((seed = seed * 1664525u + 1013904223u) >> 24) / 256;
      b[i][j] = (float)((seed = seed * 1664525u + 1013904223u) >> 24) / 256;
      c[i][j] = (float)((seed = seed * 1664525u + 1013904223u) >> 24) / 256;
    }
  kernel(argc > 1 ? atoi(argv[1]) : 0, a, b, c);
  for (size_t at = 0; at < sizeof c; at++)
    hash = hash * 31 + ((unsigned char *)c)[at];
  printf("%u\n", hash);
  return 0;
}
