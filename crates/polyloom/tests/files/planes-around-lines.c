// options: --serial --target avx2
// sizes: 0 1 9 70
// report-has: lanes of vectors
// report-lacks: planes >= 8
// Planes are free too, but there are seldom enough of them to fill a vector. The lanes are rows.
#include <stdio.h>
#include <stdlib.h>

static void smooth(int planes, int h, int w, float *a) {
#pragma scop
  for (int p = 0; p < planes; p++) {
    for (int y = 0; y < h; y++) {
      float *row = a + (p * h + y) * w;
      for (int x = 2; x < w; x++) row[x] = row[x] / 2 + row[x - 2] * 0.1f + row[x - 1] * 0.4f;
      for (int x = w - 3; x >= 0; x--) row[x] = row[x] / 2 + row[x + 2] * 0.1f + row[x + 1] * 0.4f;
    }
    a[p * h * w] = 0;
  }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  float *a = calloc(3 * n * n + 1, sizeof *a), total = 0;
  for (int i = 0; i < 3 * n * n; i++) a[i] = i * 7 % 11;
  smooth(3, n, n, a);
  for (int i = 0; i < 3 * n * n; i++) total = total * 0.999f + a[i];
  printf("%a\n", total);
  free(a);
}
