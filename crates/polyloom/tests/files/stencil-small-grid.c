// options: --scheduler auto --thread-work 0 --target avx2
// sizes: 0 1 70
// expect: kept
// A grid that is known to be smaller than two tiles is left alone.
#include <stdio.h>
#include <stdlib.h>

static void kernel(int steps, double a[restrict 400], double b[restrict 400]) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < 399; i++)
      b[i] = 0.5 * (a[i - 1] + a[i + 1]);
    for (int i = 1; i < 399; i++)
      a[i] = 0.5 * (b[i - 1] + b[i + 1]);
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
  int n = argc > 1 ? atoi(argv[1]) : 0, steps = n;
  double *a = filled(400, 1);
  double *b = filled(400, 2);
  kernel(steps, a, b);
  show(a, 400);
  show(b, 400);
  return 0;
}
