// options: --scheduler auto --thread-work 0 --target avx2
// sizes: 0 1 5 42
// expect: optimized
// report-has: diamond tiles of 16 x 16 x 16
// Three axes, two time levels in one array, and a reach of two.
#include <stdio.h>
#include <stdlib.h>

static void kernel(int n, int steps, float u[2][n + 1][n + 1][n + 1]) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 2; i < n - 1; i++)
      for (int j = 1; j < n; j++)
        for (int k = 1; k < n; k++)
          u[(t + 1) % 2][i][j][k] =
              0.125f * (u[t % 2][i - 2][j][k] + u[t % 2][i + 2][j][k] + u[t % 2][i][j - 1][k] +
                        u[t % 2][i][j + 1][k] + u[t % 2][i][j][k - 1] + u[t % 2][i][j][k + 1]);
#pragma endscop
}

static float *filled(int count, unsigned seed) {
  float *data = malloc(sizeof *data * (size_t)count);
  for (int i = 0; i < count; i++) {
    seed = seed * 1664525u + 1013904223u;
    data[i] = (float)(seed >> 24);
  }
  return data;
}

static void show(float *data, int count) {
  unsigned hash = 0;
  for (size_t i = 0; i < sizeof *data * (size_t)count; i++)
    hash = hash * 31 + ((unsigned char *)data)[i];
  printf("%u\n", hash);
  free(data);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0, steps = n / 4 + 1;
  float *u = filled(2 * (n + 1) * (n + 1) * (n + 1), 1);
  kernel(n, steps, (void *)u);
  show(u, 2 * (n + 1) * (n + 1) * (n + 1));
  return 0;
}
