// through: cc
// optimized-in: norms
// optimized-in: limit
// sizes: 0 1 9 4000
// A build plans a single loop that stores a root or a limit of each element.
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void norms(float *restrict out, const float *re, const float *im, int n) {
  for (int i = 0; i < n; i++) out[i] = sqrtf(re[i] * re[i] - im[i]);
}

__attribute__((noinline)) void limit(float *values, int n, float low, float high) {
  for (int i = 0; i < n; i++) values[i] = fminf(fmaxf(values[i], low), high);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 45;
  float *out = malloc(3 * (n + 1) * sizeof *out), *re = out + n + 1, *im = re + n + 1;
  double sum = 0;
  for (volatile int i = 0; i < n; i++) re[i] = i % 17, im[i] = i % 1000 == 999 ? 900 : -(i % 5);
  errno = 0;
  norms(out, re, im, n);
  int error = errno;
  limit(out, n, 2, 9);
  for (volatile int i = 0; i < n; i++) sum += out[i] * (i % 7);
  printf("%a %d\n", sum, error == EDOM);
  free(out);
  return 0;
}
