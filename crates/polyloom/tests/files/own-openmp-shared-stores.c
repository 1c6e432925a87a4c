// options: --scheduler original
// sizes: 1 64
// expect: preserved
// optimized-in: fill
// report-has: is private here, but not in the functions
// report-has: need `rows`, which this pragma does not share
// Threads write different elements of their function's own arrays, so no element may be stored again
// where the original skips it. The other two regions would reach the wrong variable.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static float fill(int n, const int *owner) {
  float local[64] = {0}, *block = calloc(64, sizeof *block), sum = 0;
#pragma omp parallel
  {
    const int self = omp_get_thread_num();
    for (volatile int round = 0; round < 2000; round++) {
#pragma scop
      for (int i = 0; i < n; i++)
        if (owner[i] == self) local[i] += 1, block[i] += 2;
#pragma endscop
    }
  }
  for (int i = 0; i < n; i++) sum += local[i] + block[i];
  free(block);
  return sum;
}

static float scale = 3, grid[64][64];
static float scaled(float x) { return scale * x; }

static void private_global(int n) {
#pragma omp parallel private(scale)
#pragma omp single
  {
#pragma scop
    for (int x = 0; x < n; x++)
      for (int y = 0; y < n; y++) scale = y, grid[y][x] = scaled(x) - scale;
#pragma endscop
  }
}

static int rows = 64;
static float at(const float *from, int y, int x) { return from[y * rows + x]; }

static void unlisted(int n, const float *from, float *to) {
#pragma scop
#pragma omp parallel for default(none) shared(n, from, to) num_threads(2)
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) to[y * n + x] = at(from, y, x);
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 64, owner[64];
  static float copy[64 * 64];
  for (int i = 0; i < 64; i++) owner[i] = i % 3;
  rows = n;
  private_global(n);
  unlisted(n, grid[0], copy);
  printf("%a %a %a\n", fill(n, owner), grid[n - 1][n - 1], copy[n * n - 1]);
}
