// toolchain: clang-openmp
// options: --at-any-size --serial
// flags: -O3 -ffast-math
// sizes: 0 1 70
// report-has: reassociated
// output-lacks: lanes_[16]
// Where its flags let clang split a sum, it gets the plain loop. The terms are exact in any order.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void kernel(int n, float a[restrict][70], const float *restrict x, float *restrict y) {
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) y[i] += a[i][j] * x[j];
#pragma endscop
}

int main(int argc, char **argv) {
  static float a[70][70], x[70], y[70];
  int n = argc > 1 ? atoi(argv[1]) : 0;
  for (int i = 0; i < 70 * 70; i++) a[i / 70][i % 70] = x[i % 70] = i * 37 % 101;
  kernel(n, a, x, y);
  for (int i = 0; i < 70; i++) printf("%a\n", y[i]);
  return 0;
}
