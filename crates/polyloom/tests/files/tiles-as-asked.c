// options: --scheduler pluto --tile-sizes 5,3 --thread-work 0
// sizes: 0 1 4 70
// expect: optimized
// report-has: tiles of 5 x 3
// report-has: wavefront
// Both loops carry a dependence, so the tiles run by wavefronts.
#include <stdio.h>
#include <stdlib.h>

#define M 300
static unsigned a[M][M];

static void kernel(int n) {
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++)
      a[i][j] += 3 * a[i - 1][j] + a[i][j - 1];
#pragma endscop
}

int main(int argc, char **argv) {
  unsigned seed = 1, hash = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++) {
      a[i][j] = (seed = seed * 1664525u + 1013904223u) >> 24;
    }
  kernel(argc > 1 ? atoi(argv[1]) : 0);
  for (size_t at = 0; at < sizeof a; at++)
    hash = hash * 31 + ((unsigned char *)a)[at];
  printf("%u\n", hash);
  return 0;
}
