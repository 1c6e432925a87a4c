// options: --thread-work 0
// sizes: 0 1 7 24 101 270
// expect: optimized
// report-has: register-blocked
// Elimination reads what it writes, so only the tiles off the diagonals can be blocked.
#include <stdio.h>
#include <stdlib.h>

#define M 300
static double a[M][M];

static void kernel(int n) {
#pragma scop
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      a[i][k] /= a[k][k];
      for (int j = k + 1; j < n; j++)
        a[i][j] -= a[i][k] * a[k][j];
    }
#pragma endscop
}

int main(int argc, char **argv) {
  unsigned seed = 1, hash = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < M; j++) {
      a[i][j] = ((seed = seed * 1664525u + 1013904223u) >> 24) / 256.0 + 900 * (i == j);
    }
  kernel(argc > 1 ? atoi(argv[1]) : 0);
  for (size_t at = 0; at < sizeof a; at++)
    hash = hash * 31 + ((unsigned char *)a)[at];
  printf("%u\n", hash);
  return 0;
}
