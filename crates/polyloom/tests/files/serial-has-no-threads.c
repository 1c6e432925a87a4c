// options: --scheduler pluto --serial
// options: --scheduler pluto --serial --no-tile
// sizes: 0 1 40
// expect: optimized
// output-lacks: omp parallel
// report-has: "scheduler": "pluto"
#include <stdio.h>
#include <stdlib.h>

static int a[40][40], b[40][40];

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  for (int i = 0; i < 40 * 40; i++)
    b[i / 40][i % 40] = i;
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      a[i][j] = b[j][i] + i;
#pragma endscop
  unsigned hash = 0;
  for (int i = 0; i < 40 * 40; i++)
    hash = hash * 31 + (unsigned)a[i / 40][i % 40];
  printf("%u\n", hash);
  return 0;
}
