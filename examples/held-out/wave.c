/* The wave equation by leapfrog steps, in two planes. */
#include "harness.h"

KERNEL kernel(int n, int steps, float *u, float *v, const float *speed) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        v[y * n + x] += speed[y * n + x] * (u[(y - 1) * n + x] + u[(y + 1) * n + x] +
                                            u[y * n + x - 1] + u[y * n + x + 1] - 4 * u[y * n + x]);
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        u[y * n + x] += v[y * n + x];
  }
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = SIZE(2500);
  FILLED(float, u, n * n, 1);
  FILLED(float, v, n * n, 0.1);
  FILLED(float, speed, n * n, 0.2);
  MEASURE(kernel(n, 60, u, v, speed), u);
  return 0;
}
