// options: --scheduler auto --thread-work 0 --target avx2
// options: --scheduler pluto --thread-work 0 --target avx2
// sizes: 0 1 2 9 4400
// expect: optimized
// report-has: diamond tiles
// A ring is folded, so that its two ends lie in one tile.
#include <stdio.h>
#include <stdlib.h>

static void kernel(int n, int steps, double *a, double *b) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++)
      b[i] = 0.5 * (a[(i + n - 1) % n] + a[(i + 1) % n]);
    for (int i = 0; i < n; i++)
      a[i] = 0.25 * a[i] + 0.75 * b[i];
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
  int n = argc > 1 ? atoi(argv[1]) : 0, steps = n / 8 + 1;
  double *a = filled(n + 1, 1);
  double *b = filled(n + 1, 2);
  kernel(n, steps, a, b);
  show(a, n + 1);
  show(b, n + 1);
  return 0;
}
