/* Each column of a table scaled to a unit sum of squares. */
#include "harness.h"

KERNEL kernel(int n, double *a) {
#pragma scop
  for (int x = 0; x < n; x++) {
    double norm = 0;
    for (int y = 0; y < n; y++)
      norm += a[y * n + x] * a[y * n + x];
    for (int y = 0; y < n; y++)
      a[y * n + x] /= sqrt(norm);
  }
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = SIZE(3000);
  FILLED(double, a, n * n, 1);
  MEASURE(kernel(n, a), a);
  return 0;
}
