// options: --scheduler pluto --thread-work 0
// options: --thread-work 0
// sizes: 1 2 19
// expect: optimized optimized optimized refused
// Whole elements that are cleared or copied become loops. Parts of elements do not.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void relax(int n, int m, double a[n][m], double b[n][m]) {
#pragma scop
  for (int t = 0; t < 3; t++) {
    memcpy(b, a, sizeof(double) * n * m);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++) a[i][j] = (b[i - 1][j] + b[i + 1][j] + b[i][j - 1]) / 3;
  }
#pragma endscop
}

static void product(int n, const double *a, double *c) {
#pragma scop
  for (int i = 0; i < n; i++) {
    memset(&c[i * n], 0, (size_t)n * sizeof *c);
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * a[k * n + j];
  }
#pragma endscop
}

static void rows(int n, double a[][20], double *out) {
#pragma scop
  for (int i = 0; i < n; i++) {
    double sums[4];
    memset(sums, 0, sizeof sums);
    for (int j = 0; j < 20; j++) sums[j % 4] += a[i][j];
    if (sums[0] > 14) memcpy(out + 4 * i, sums, 4 * sizeof(double));
    if (i % 2) memset(a[i], 0, sizeof a[i]);
  }
#pragma endscop
}

static void half_elements(int n, double *a) {
#pragma scop
  for (int i = 0; i < n; i++) memset(a + i * n, 0, n * sizeof(float));
#pragma endscop
}

static void across_rows(int n, double a[][20]) {
#pragma scop
  for (int i = 0; i < n / 2; i++) {
    a[2 * i + 1][0] += 1;
    memset(a[2 * i], 0, 25 * sizeof(double));
  }
#pragma endscop
}

static void own_size(int n, int *a) {
#pragma scop
  for (int i = 0; i < n; i++) memset(a + 4 * i, 0, a[4 * i] * sizeof(int));
#pragma endscop
}

static double a[20][20], b[20][20];

static void show(void) {
  double sum = 0;
  for (int i = 0; i < 400; i++) sum += (a[i / 20][i % 20] + 3 * b[i / 20][i % 20]) * (i + 1);
  printf("%a\n", sum);
  for (int i = 0; i < 400; i++) a[i / 20][i % 20] = i * 5 % 7 + 0.1;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 19, counts[80];
  show(), relax(n, 20, a, b);
  show(), product(n, (double *)a, (double *)b);
  show(), rows(n, a, (double *)b);
  show(), half_elements(n, (double *)a);
  show(), across_rows(n, a);
  show();
  for (int i = 0; i < 80; i++) counts[i] = 3;
  own_size(n, counts);
  for (int i = 0; i < 80; i++) printf("%d", counts[i]);
}
