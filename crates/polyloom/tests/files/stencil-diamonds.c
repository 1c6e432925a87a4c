// options: --scheduler auto --thread-work 0 --target avx2
// options: --scheduler original --thread-work 0 --target neon
// sizes: 0 1 3 40 150
// expect: optimized
// report-has: diamond tiles
// output-count: 1 omp parallel for
// Flat arrays, a scalar, a border that follows the interior, and a copy back.
#include <stdio.h>
#include <stdlib.h>

static void kernel(int n, int steps, double *a, double *b) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        double sum = a[(i - 1) * n + j] + a[(i + 1) * n + j] + a[i * n + j - 1] + a[i * n + j + 1];
        b[i * n + j] = 0.5 * a[i * n + j] + 0.125 * sum;
      }
    for (int j = 1; j < n - 1; j++)
      b[(n - 1) * n + j] = b[(n - 2) * n + j];
    for (int i = 1; i < n; i++)
      for (int j = 1; j < n - 1; j++)
        a[i * n + j] = b[i * n + j];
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
  double *b = filled(n * n + 1, 2);
  kernel(n, steps, a, b);
  show(a, n * n + 1);
  show(b, n * n + 1);
  return 0;
}
