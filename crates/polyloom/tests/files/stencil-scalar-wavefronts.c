// options: --scheduler auto --thread-work 0 --target avx2 --vectorize never
// sizes: 0 1 3 110
// expect: optimized
// report-has: recurrences advance together
// report-lacks: sheared copy
// A sweep that runs backwards is not packed, but several of its rows advance together.
#include <stdio.h>
#include <stdlib.h>

static void kernel(int n, int steps, double a[][n + 1]) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = n - 1; i > 0; i--)
      for (int j = n - 1; j > 0; j--)
        a[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4.5;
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
  double *a = filled((n + 1) * (n + 1), 1);
  kernel(n, steps, (void *)a);
  show(a, (n + 1) * (n + 1));
  return 0;
}
