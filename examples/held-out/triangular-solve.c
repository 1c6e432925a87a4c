/* Forward substitution with many right-hand sides. */
#include "harness.h"

KERNEL kernel(int n, const float *l, float *x) {
#pragma scop
  for (int c = 0; c < n; c++)
    for (int i = 0; i < n; i++) {
      float rest = x[i * n + c];
      for (int j = 0; j < i; j++)
        rest -= l[i * n + j] * x[j * n + c];
      x[i * n + c] = rest / (1 + l[i * n + i]);
    }
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = SIZE(900);
  FILLED(float, l, n * n, 0.001);
  FILLED(float, x, n * n, 1);
  MEASURE(kernel(n, l, x), x);
  return 0;
}
