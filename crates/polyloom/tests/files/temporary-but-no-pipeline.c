// options: --thread-work 0 --vectorize never
// sizes: 0 1 9 70
// expect: optimized
// output-has: jammed
// report-has: "scheduler": "pluto"
// A step of conjugate gradients. Its work vector cannot shrink, so it must not decide the scheduler.
#include <stdio.h>
#include <stdlib.h>

static double step(int n, const double *a, double *p) {
  double *q = malloc((n + 1) * sizeof *q), product = 1;
#pragma scop
  for (int i = 0; i < n; i++) {
    q[i] = 0;
    for (int j = 0; j < n; j++) q[i] += a[i * n + j] * p[j];
  }
  for (int i = 0; i < n; i++) product += p[i] * q[i];
  for (int i = 0; i < n; i++) p[i] = q[i] / product;
#pragma endscop
  free(q);
  return product;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  static double a[4900], p[70];
  for (int i = 0; i < 4900; i++) a[i] = i % 13 / 7.0, p[i % 70] = i % 5;
  printf("%a\n", step(n, a, p));
  for (int i = 0; i < 70; i++) printf("%a ", p[i]);
}
