// options: --at-any-size --serial --vectorize always
// sizes: 0 1 70
// report-has: vectorized
// output-has: / (double)4)
// Under a mask, a power of two stays a constant divisor. Any other has to spare the idle lanes.
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void kernel(int n, const double *restrict a, const double *restrict by, double *restrict b) {
#pragma scop
  for (int i = 0; i < n; i++) {
    double x = a[i], y = by[i];
    while (x > 3) x = x / 4 + 1 / y;
    b[i] = x;
  }
#pragma endscop
}

int main(int argc, char **argv) {
  static double a[70], by[70], b[70];
  int n = argc > 1 ? atoi(argv[1]) : 0;
  // The lanes that never enter the loop would underflow, and divide by zero.
  for (int i = 0; i < 70; i++) a[i] = i % 3 ? i * 37 % 101 + 4 : 0x3p-1074, by[i] = i % 3;
  feclearexcept(FE_ALL_EXCEPT);
  kernel(n, a, by, b);
  printf("%d\n", fetestexcept(FE_UNDERFLOW | FE_DIVBYZERO | FE_INVALID));
  for (int i = 0; i < 70; i++) printf("%a\n", b[i]);
  return 0;
}
