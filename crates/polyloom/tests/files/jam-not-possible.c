// options: --scheduler auto
// sizes: 0 1 40
// expect: kept
// One floating-point sum runs through all rows, so nothing can move.
#include <stdio.h>
#include <stdlib.h>

#define M 300
static double a[M][M], total[M];

static void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      total[0] += a[i][j];
#pragma endscop
}

int main(int argc, char **argv) {
  unsigned seed = 1, hash = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++) {
      a[i][j] = ((seed = seed * 1664525u + 1013904223u) >> 24) / 256.0 + 900 * (i == j);
      total[j] = ((seed = seed * 1664525u + 1013904223u) >> 24) / 256.0 + 900 * (i == j);
    }
  kernel(argc > 1 ? atoi(argv[1]) : 0);
  for (size_t at = 0; at < sizeof total; at++)
    hash = hash * 31 + ((unsigned char *)total)[at];
  printf("%u\n", hash);
  return 0;
}
