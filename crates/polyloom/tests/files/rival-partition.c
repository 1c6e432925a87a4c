// options: --target avx2 --thread-work 0 --vectorize never
// sizes: 0 1 2 70
// expect: optimized
// report-has: interchanged
// output-has: omp parallel
// Fused by rows, the recurrence leaves no loop to thread. Columns need no communication.
#include <stdio.h>
#include <stdlib.h>

#define M 300
static float a[M][M], b[M][M];

static void kernel(int n) {
  float t[n + 1][n + 1];
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++) {
      t[i][j] = b[i][j];
      for (int k = 0; k < 16; k++)
        for (int l = 0; l < 16; l++)
          t[i][j] = t[i][j] * b[k][l + 16] + 1;
    }
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i][j] = a[i - 1][j] * 0.5f + t[i][j];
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
