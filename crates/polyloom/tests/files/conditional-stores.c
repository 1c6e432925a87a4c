// options: --thread-work 0
// options: --scheduler pluto --thread-work 0 --reassociate
// sizes: 0 1 9 40
// expect: optimized
// output-has: if ($ != $) { most[0] = $;
// No test holds for the constant table, so nothing may be stored to it. The other table changes.
#include <stdio.h>
#include <stdlib.h>

#define M 40
static const int fixed[M][M] = {{7, 5}, {3}};
static int changing[M][M];

static void clamp(int n, int a[restrict M][M]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (a[i][j] < 0) a[i][j] = 0;
#pragma endscop
}

static void relax(int n, int cost[restrict M][M]) {
#pragma scop
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        int through = cost[i][k] + cost[k][j] + 9;
        if (through < cost[i][j]) cost[i][j] = through;
      }
#pragma endscop
}

static void column_peaks(int n, int peak[restrict M], int a[restrict M][M]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (a[i][j] - 300 > peak[j]) peak[j] = a[i][j] - 300;
#pragma endscop
}

static void peak(int n, int *restrict most, int a[restrict M][M]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (a[i][j] - 300 > *most) *most = a[i][j] - 300;
#pragma endscop
}

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]), lowest[M] = {-400}, most = -400;
  int (*volatile constant)[M] = (int (*)[M])fixed;
  unsigned hash = 0;
  for (int i = 0; i < M * M; i++) changing[i / M][i % M] = i * 37 % 251 - 3;
  clamp(n, constant), clamp(n, changing);
  column_peaks(n, constant[0], changing), column_peaks(n, lowest, changing);
  peak(n, constant[0], changing), peak(n, &most, changing);
  relax(n, constant), relax(n, changing);
  for (int i = 0; i < M * M; i++) hash = hash * 31 + changing[i / M][i % M] + lowest[i % M];
  printf("%u %d\n", hash, most);
  return 0;
}
