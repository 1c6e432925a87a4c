// The order that `j` imposes skews loops with steps of 4 and 8, so that the first value of an inner
// counter is a quarter of an outer one.
// options: --thread-work 0 --target avx2
// sizes: 0 1 13 41
// expect: optimized
#include <stdio.h>
#include <stdlib.h>

#define MIN(x, y) ((x) < (y) ? (x) : (y))

int kernel(int n, int m, double a[restrict n * m + 1], double b[restrict n * m + 1],
           double c[restrict n * m + 1]) {
  int i = 0, j = 0, top = 0, left = 0;
#pragma scop
  for (i = 0; i < n; i++) {
    double *line = a + i * m;
    double *result = &b[i * m];
    for (j = 0; j < m; j++) {
      int x = j - 1;
      if (x < 0) x = 0;
      if (x >= m) x = m - 1;
      result[j] = line[x] + 0.25f * line[j];
    }
  }
  for (top = 0; top < n; top += 4)
    for (left = 0; left < m; left += 8)
      for (i = top; i < MIN(top + 4, n); i++)
        for (j = left; j < left + 8 && j < m; j++)
          c[i * m + j] -= 0.25f * b[i * m + j] + b[i * m + j];
  for (i = 0; i < n; i++) {
    const double *from = c + i * m;
    for (double *to = a + (i + 1) * m; to != a + i * m; to--) to[-1] = *from++;
  }
#pragma endscop
  return i + j + top + left;
}

int main(int argc, char **argv) {
  static double a[41 * 45 + 1], b[41 * 45 + 1], c[41 * 45 + 1];
  int n = argc > 1 ? atoi(argv[1]) : 13, m = n + 4;
  for (int e = 0; e < n * m; e++) a[e] = e % 17;
  double sum = kernel(n, m, a, b, c);
  for (int e = 0; e < n * m; e++) sum += a[e] * (e % 5 + 1);
  printf("%.4f\n", sum);
  return 0;
}
