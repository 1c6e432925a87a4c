// options: --scheduler two-phase --strip-width 16 --thread-work 0
// sizes: 0 1 17 70
// expect: optimized
// report-has: is contracted
// Each strip of columns has rings of its own.
#include <stdio.h>
#include <stdlib.h>

#define M 300
static float a[M][M], b[M][M];

static void kernel(int n) {
  float between[M][M];
#pragma scop
  for (int y = 0; y < n; y++)
    for (int x = 1; x < n; x++)
      between[y][x] = b[y][x - 1] + b[y][x];
  for (int y = 1; y < n; y++)
    for (int x = 1; x < n; x++)
      a[y][x] = between[y - 1][x] - between[y][x];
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
