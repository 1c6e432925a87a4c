// options: --reassociate --thread-work 0
// sizes: 0 1 31 32 70
// expect: optimized
// report-has: reassociated
// output-count: 1 float $[16];
// output-count: 2 double $[16];
// The values are small integers, so that every order gives the same bits.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
static double A[70][70], x[70], y[70];
static float u[4900], v[4900];

static float dot_product(int n) {
  float dot = 0;
#pragma scop
  for (int i = 0; i < n; i += 2) dot += u[i] * v[i];
#pragma endscop
  return dot;
}

static void rows(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    y[i] = 1;
    for (int j = 0; j < n; j++) y[i] = y[i] - A[i][j] * x[j];
  }
#pragma endscop
}

static double greatest(int n) {
  double peak = NAN;
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) peak = fmax(peak, fabs(A[i][j]));
#pragma endscop
  return peak;
}

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]);
  for (int i = 0; i < 4900; i++) {
    u[i] = i % 7, v[i] = i % 11 - 4;
    A[i / 70][i % 70] = i * 31 % 1013 - 600, x[i % 70] = i % 5;
  }
  rows(n);
  for (int i = 0; i < n; i++) printf("%g\n", y[i]);
  printf("%g %g\n", dot_product(n * n), greatest(n));
  return 0;
}
