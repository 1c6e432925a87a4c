// options: --target avx2 --vectorize never
// sizes: 0 1 18
// expect: kept
// Compilers write a block of 8 by 8 out whole, and every other order of its loops is slower.
#include <stdio.h>
#include <stdlib.h>

#define M 150

static void kernel(int n, float a[M][M], float b[M][M], float c[M][M]) {
#pragma scop
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      for (int u = 0; u < 8; u++)
        for (int v = 0; v < 8; v++)
          for (int k = 0; k < 8; k++)
            c[8 * y + u][8 * x + v] += b[u][k] * a[8 * y + k][8 * x + v];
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
