// options: --vectorize always
// flags: -O2
// sizes: 0 1 9 131
// expect: preserved
// optimized-in: pull
// output-has: PL_ROOT_8X2
// A build for any x86-64 gets vectors of two doubles.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void pull(int n, const double *at, double *force) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) {
      double step = at[j] - at[i], square = step * step;
      if (j == i || square > 30) continue;
      sum += step / sqrt(square + 0.1);
    }
    force[i] = sum;
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  double *at = malloc((n + 1) * sizeof *at), *force = malloc((n + 1) * sizeof *force);
  for (int i = 0; i < n; i++) at[i] = i * 37 % 101 / 7.0;
  pull(n, at, force);
  for (int i = 0; i < n; i++) printf("%a\n", force[i]);
  free(at), free(force);
}
