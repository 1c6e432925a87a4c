// options: --target avx2
// sizes: 1 70
// expect: kept optimized optimized
// The pass that finds the range of the indices would take as long as a plain gather does.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void plain(int n, const int *at, const float *x, float *y) {
#pragma scop
  for (int i = 0; i < n; i++) y[i] = 2 * x[at[i]];
#pragma endscop
}

static void heavy(int n, const int *at, const float *x, float *y) {
#pragma scop
  for (int i = 0; i < n; i++) y[i] += cosf(x[at[i]]);
#pragma endscop
}

static void of_rows(int n, const int *at, const float *x, float *y) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) y[i * n + j] += x[at[i] * n + j];
#pragma endscop
}

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]), at[70];
  static float x[4900], y[4900];
  for (int i = 0; i < n * n; i++) x[i] = i, at[i % n] = i * 3 % n;
  plain(n, at, x, y), heavy(n, at, x, y), of_rows(n, at, x, y);
  for (int i = 0; i < n * n; i++) printf("%a ", y[i]);
}
