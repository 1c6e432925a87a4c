// options: --scheduler auto --thread-work 0 --target avx2
// sizes: 0 1 3 130
// expect: optimized
// report-has: diamond tiles
// report-count: 2 "storage_bytes": 0,
// A staggered grid, driven at one point by a value that is computed once a step.
#include <stdio.h>
#include <stdlib.h>

static void kernel(int n, int steps, float e[][n + 1], float h[][n + 1]) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    float pulse = 1.0f / (float)(t + 1);
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        h[i][j] += 0.25f * (e[i + 1][j] - e[i][j + 1]);
    for (int i = 1; i < n; i++)
      for (int j = 1; j < n; j++)
        e[i][j] += 0.25f * (h[i][j - 1] - h[i - 1][j]);
    e[n / 2][n / 2] += pulse;
  }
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
  float *e = filled((n + 1) * (n + 1), 1);
  float *h = filled((n + 1) * (n + 1), 2);
  kernel(n, steps, (void *)e, (void *)h);
  show(e, (n + 1) * (n + 1));
  show(h, (n + 1) * (n + 1));
  return 0;
}
