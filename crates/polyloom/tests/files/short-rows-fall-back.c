// options: --target avx2
// sizes: 0 1 7 8 140
// expect: optimized
// report-has: n >=
// report-has: without which the original is as fast
// output-has: (double)$ >=
// The loop that goes innermost may be too short for a vector, which only the sizes can tell.
#include <stdio.h>
#include <stdlib.h>

#define M 150

static void kernel(int n, float a[M][M], float b[M][M], float c[M][M]) {
#pragma scop
  for (int t = 0; t < 20; t++)
    for (int x = 0; x < n; x++)
      for (int y = 1; y < M; y++)
        c[y][x] = a[y][x] * c[y - 1][x] + b[t][x];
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
