/* The normal equations of weighted least squares. */
#include "harness.h"

KERNEL kernel(int n, int m, const double *x, const double *w, double *g) {
#pragma scop
  for (int a = 0; a < m; a++)
    for (int b = 0; b < m; b++) {
      g[a * m + b] = 0;
      for (int s = 0; s < n; s++)
        g[a * m + b] += w[s] * x[s * m + a] * x[s * m + b];
    }
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = SIZE(500);
  FILLED(double, x, 2 * n * n, 1);
  FILLED(double, w, 2 * n, 1);
  FILLED(double, g, n * n, 1);
  MEASURE(kernel(2 * n, n, x, w, g), g);
  return 0;
}
