// flags: -std=gnu89
// options: --scheduler pluto --thread-work 0
// options: --at-any-size --thread-work 0
// sizes: 0 1 70
// optimized-in: fade
// optimized-in: product
// optimized-in: relax
// Implicit `int`, and a compiler that takes no declaration in the head of a loop.
#include <stdio.h>
#include <stdlib.h>

static float a[70][70], b[70][70], c[70][70];
static const last = 69;
rounds = 9;

fade(n) register n;
{
  register r, k;
  auto const first = 0;
  for (k = first; k < n; k++)
    for (r = 0; r < n; r++) b[r][k] = a[r][k] = a[r][k] * 0.75f + r - k + last;
  return 0;
}

static product(const n, float *x, float *y, float *z) {
  int i, j, k;
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++)
      for (k = 0; k < n; k++) z[i * n + j] += x[i * n + k] * y[k * n + j];
  return 0;
}

static void relax(int n) {
  int t, i, j, steps = rounds;
  for (t = 0; t < steps; t++) {
    for (i = 1; i < n - 1; i++)
      for (j = 1; j < n - 1; j++) b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j + 1]) / 3;
    for (i = 1; i < n - 1; i++)
      for (j = 1; j < n - 1; j++) a[i][j] = (b[i - 1][j] + b[i + 1][j] + b[i][j - 1]) / 3;
    if (t % 4 == 0) printf("%g\n", a[1][1]);
  }
}

main(argc, argv) char **argv;
{
  int i, n = argc > 1 ? atoi(argv[1]) : 0;
  double sum = 0;
  fade(n);
  relax(n);
  product(n, (float *)a, (float *)b, (float *)c);
  for (i = 0; i < 70 * 70; i++) sum += c[i / 70][i % 70] * (i % 11);
  printf("%.17g\n", sum);
  return 0;
}
