/* Over-relaxed sweeps for Poisson's equation. */
#include "harness.h"

KERNEL kernel(int n, int sweeps, double *p, const double *f) {
#pragma scop
  for (int t = 0; t < sweeps; t++)
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        p[y * n + x] = -0.5 * p[y * n + x] + 0.375 * (p[(y - 1) * n + x] + p[y * n + x - 1] +
                                                      p[y * n + x + 1] + p[(y + 1) * n + x] - f[y * n + x]);
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = SIZE(1000);
  FILLED(double, p, n * n, 1);
  FILLED(double, f, n * n, 0.01);
  MEASURE(kernel(n, 60, p, f), p);
  return 0;
}
