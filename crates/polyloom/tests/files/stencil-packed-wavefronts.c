// options: --scheduler auto --thread-work 0 --target avx2
// options: --scheduler pluto --serial --target avx2
// sizes: 0 1 3 66 170
// expect: optimized
// report-has: skewed tiles
// report-has: sheared copy
// An in-place sweep has no diamonds. Its wavefronts become vectors.
#include <stdio.h>
#include <stdlib.h>

static void kernel(int n, int steps, double *a, double *f) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        double mean = 0.25 * (a[(i - 1) * n + j + 1] + a[(i + 1) * n + j] + a[i * n + j - 1] +
                              a[i * n + j + 1] - f[i * n + j]);
        a[i * n + j] += 0.75 * (mean - a[i * n + j]);
      }
#pragma endscop
}

static double *filled(int count, unsigned seed) {
  double *data = malloc(sizeof *data * (size_t)count);
  for (int i = 0; i < count; i++) {
    seed = seed * 1664525u + 1013904223u;
    data[i] = (double)(seed >> 24);
  }
  return data;
}

static void show(double *data, int count) {
  unsigned hash = 0;
  for (size_t i = 0; i < sizeof *data * (size_t)count; i++)
    hash = hash * 31 + ((unsigned char *)data)[i];
  printf("%u\n", hash);
  free(data);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0, steps = n / 4 + 1;
  double *a = filled(n * n + 1, 1);
  double *f = filled(n * n + 1, 2);
  kernel(n, steps, a, f);
  show(a, n * n + 1);
  show(f, n * n + 1);
  return 0;
}
