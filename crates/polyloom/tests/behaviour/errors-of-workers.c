// prints: errors seen: 3
// output-has: omp parallel for
// The caller sees the errno and the flag of a call that a worker makes. The pragma does not hide
// the library functions that the output declares.
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#pragma GCC visibility push(hidden)
__attribute__((noinline)) int logs(int n, const double *x, double *y) {
  errno = 0;
  feclearexcept(FE_ALL_EXCEPT);
  for (int i = 0; i < n; i++)
    y[i] = log(x[i]);
  return (errno == EDOM) + 2 * !!fetestexcept(FE_INVALID);
}
int main(void) {
  int n = 4000000;
  double *x = malloc(n * 8), *y = malloc(n * 8);
  for (int i = 0; i < n; i++) x[i] = 1 + i;
  x[n - 1] = -1;
  printf("errors seen: %d\n", logs(n, x, y));
}
