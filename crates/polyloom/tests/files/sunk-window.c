// options: --thread-work 0 --vectorize never
// sizes: 0 1 9 100
// expect: optimized
// report-has: moved inside their sums
// The window's two loops keep their order, and the pixel loop goes inside both.
#include <stdio.h>
#include <stdlib.h>

#define M 300
static float a[M][M], b[M][M];

static void kernel(int n) {
#pragma scop
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      for (int i = 0; i < n / 9; i++)
        for (int j = 0; j < n / 9; j++)
          a[y][x] += b[i][j] * b[y + i][x + j];
#pragma endscop
}

int main(int argc, char **argv) {
  unsigned seed = 1, hash = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++) {
      a[i][j] = ((seed = seed * 1664525u + 1013904223u) >> 24) / 256.0 + 900 * (i == j);
      b[i][j] = ((seed = seed * 1664525u + 1013904223u) >> 24) / 256.0 + 900 * (i == j);
    }
  kernel(argc > 1 ? atoi(argv[1]) : 0);
  for (size_t at = 0; at < sizeof a; at++)
    hash = hash * 31 + ((unsigned char *)a)[at];
  printf("%u\n", hash);
  return 0;
}
