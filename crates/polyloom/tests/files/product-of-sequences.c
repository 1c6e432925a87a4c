// options: --at-any-size --thread-work 0
// sizes: 0 1 7 37
// expect: preserved
// optimized-in: gradients
// optimized-in: scaled
// report-count: 3 results in registers
// Products whose rows or terms are two loops, with a factor in a variable and a sum beside them.
#include <stdio.h>
#include <stdlib.h>

static void gradients(float *gx, float *gw, float *shift, const float *gy, const float *x, int seqs, int len,
                      int n, int m) {
#pragma scop
  for (int u = 0; u < m; u++)
    for (int s = 0; s < seqs; s++) {
      const float *first = &x[s * len * n];
      for (int p = 0; p < len; p++) {
        const float e = gy[(s * len + p) * m + u], *seen = first + p * n;
        if (shift) shift[u] += e;
        for (int k = 0; k < n; k++) gw[u * n + k] += seen[k] * e;
      }
    }
  for (int s = 0; s < seqs; s++)
    for (int p = 0; p < len; p++)
      for (int u = 0; u < m; u++) {
        const float e = *(gy + s * len * m + p * m + u);
        for (int k = 0; k < n; k++) gx[s * len * n + p * n + k] += gw[u * n + k] * e;
      }
#pragma endscop
}

static void scaled(float *c, const float *a, const float *b, double alpha, int n, int m) {
  float part;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int k = 0; k < m; k++) {
      part = alpha * a[i * m + k];
      for (int j = 0; j < n; j++) c[i * n + j] = c[i * n + j] + part * b[k * n + j];
    }
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 9, m = n + 3;
  static float a[6][2000];
  for (volatile int at = 0; at < 12000; at++) a[at / 2000][at % 2000] = at * 7 % 23 / 256.0f;
  gradients(a[0], a[1], a[2], a[3], a[4], 3, n / 3 + 1, n, m);
  gradients(a[0], a[1], NULL, a[3], a[4], 2, n / 2, n, m);
  gradients(a[0], a[1], a[3] + 1, a[3], a[4], 2, 2, n, 4);
  gradients(a[0], a[1], a[2], a[3], a[4], -2, -3, n, m);
  scaled(a[5], a[3], a[4], 0.3, n, m);
  scaled(a[5], a[5] + 1, a[4], 0.01, n / 2, 3);
  for (volatile int at = 0; at < 12000; at++) printf("%a\n", a[at / 2000][at % 2000]);
  return 0;
}
