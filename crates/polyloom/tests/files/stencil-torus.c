// options: --scheduler auto --thread-work 0 --target avx2
// sizes: 0 1 2 9 200 201
// expect: optimized
// report-has: diamond tiles
// A torus is folded across its rows, which stay whole.
#include <stdio.h>
#include <stdlib.h>

static void kernel(int n, int steps, double u[2][n + 1][13]) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < 13; j++)
        u[(t + 1) % 2][i][j] = 0.25 * (u[t % 2][(i + n - 1) % n][j] + u[t % 2][(i + 1) % n][j] +
                                       u[t % 2][i][(j + 12) % 13] + u[t % 2][i][(j + 1) % 13]);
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
  double *u = filled(2 * (n + 1) * 13, 1);
  kernel(n, steps, (void *)u);
  show(u, 2 * (n + 1) * 13);
  return 0;
}
