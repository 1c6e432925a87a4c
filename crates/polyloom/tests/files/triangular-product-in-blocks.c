// options: --serial --target avx2
// sizes: 0 1 9 70
// report-has: register-blocked
// Its columns could run in lanes, but at large sizes blocks of registers are several times as fast.
#include <stdio.h>
#include <stdlib.h>

static void product(int m, int n, double a[restrict m][m], double b[restrict m][n]) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      for (int k = i + 1; k < m; k++) b[i][j] += a[k][i] * b[k][j];
      b[i][j] = 0.5 * b[i][j];
    }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = (argc > 1 ? atoi(argv[1]) : 0) + 1;
  double *a = malloc(n * n * sizeof *a), *b = malloc(n * n * sizeof *b), total = 0;
  for (int i = 0; i < n * n; i++) a[i] = i % 7 / 64.0, b[i] = i % 11;
  product(n, n, (void *)a, (void *)b);
  for (int i = 0; i < n * n; i++) total += b[i] * (i % 5);
  printf("%a\n", total);
  free(a), free(b);
}
