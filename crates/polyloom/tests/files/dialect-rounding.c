// options: --scheduler pluto --thread-work 0
// sizes: 0 1 70
// expect: optimized
// output-has: omp parallel
// Workers that already exist round as the caller does at each call.
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

static void divide(int n, double a[70][70], double b[70][70]) {
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) b[i][j] = a[i][j] / 3;
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 9;
  static double a[70][70], low[70][70], high[70][70];
  for (int e = 0; e < 4900; e++) a[e / 70][e % 70] = e;
  fesetround(FE_DOWNWARD);
  divide(n, a, low);
  fesetround(FE_UPWARD);
  divide(n, a, high);
  int inexact = 0;
  for (int e = 0; e < 4900; e++) inexact += low[e / 70][e % 70] < high[e / 70][e % 70];
  printf("%d\n", inexact);
  return 0;
}
