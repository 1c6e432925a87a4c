// options: --serial --target avx2
// sizes: 0 1 30 300
// expect: optimized kept
// report-has: (n - 2) >=
// On one thread, time tiles gain only on a grid that the cache does not hold.
#include <stdio.h>
#include <stdlib.h>

static double a[2000][2000], b[2000][2000];

static void any_size(int n, int steps) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1]) * 0.25;
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) a[i][j] = (b[i - 1][j] + b[i + 1][j] + b[i][j + 1]) * 0.25;
  }
#pragma endscop
}

static void small(void) {
#pragma scop
  for (int t = 0; t < 100; t++) {
    for (int i = 1; i < 150; i++)
      for (int j = 1; j < 150; j++) b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1]) * 0.25;
    for (int i = 1; i < 150; i++)
      for (int j = 1; j < 150; j++) a[i][j] = (b[i - 1][j] + b[i + 1][j] + b[i][j + 1]) * 0.25;
  }
#pragma endscop
}

int main(int argc, char **argv) {
  for (int i = 0; i < 90000; i++) a[i / 300][i % 300] = i % 17;
  any_size(argc > 1 ? atoi(argv[1]) : 0, 13);
  small();
  for (int i = 0; i < 90000; i += 7) printf("%a ", a[i / 300][i % 300]);
}
