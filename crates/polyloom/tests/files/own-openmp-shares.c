// options: --scheduler pluto
// options: --at-any-size
// sizes: 0 1 2 37 70
// expect: preserved
// optimized-in: product
// output-has: each thread finds its iterations
// output-has: #pragma omp parallel default(none) shared(n, a, b, c) firstprivate(weight) private(j, k) if(n > 1) num_threads(2)
// output-lacks: pl_start_team
// Each thread runs its share of a loop as one region, and every iteration stays on its thread.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static void product(int n, float a[n][n], float b[n][n], float c[n][n], float weight) {
  int i, j, k;
#pragma omp parallel for default(none) shared(n, a, b, c) firstprivate(weight) private(j, k) if(n > 1) num_threads(2)
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++)
      for (k = 0; k < n; k++) c[i][j] += weight * a[i][k] * b[k][j];
}

/* The second loop reads what its own thread wrote in the first, and the last shows which that is. */
static void scan(int n, float a[n][n], float b[n][n], int *owner) {
  const int self = omp_get_thread_num();
#pragma omp for nowait schedule(static)
  for (int x = n - 1; x >= 0; x--) {
    if (x % 5 == 3) continue;
    for (int y = 1; y < n; y++) a[y][x] += 0.5f * a[y - 1][x] + self;
  }
#pragma omp for schedule(static)
  for (int x = 0; x < n; x++) b[0][n - 1 - x] = a[n - 1][n - 1 - x];
#ifdef _OPENMP
#pragma omp for
#endif
  for (size_t x = 0; x < (size_t)n; ++x)
    for (int y = 1; y < n; y++) owner[x] = self, b[y][x] += b[y - 1][x] / 4;
}

static long total(int n, float a[n][n]) {
  long sum = 0;
#pragma omp parallel
#pragma omp for reduction(+ : sum)
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) sum += (long)a[y][x] ^ x;
  return sum;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  static int owner[70];
  static float a[4900], b[4900], c[4900];
  for (volatile int i = 0; i < 4900; i++) a[i] = i % 13, b[i] = i % 7;
  if (n == 0) return 0;
  product(n, (void *)a, (void *)b, (void *)c, 0.25f);
#pragma omp parallel
  scan(n, (void *)a, (void *)b, owner);
  /* Where the arrays overlap, the share runs as it is written. */
  scan(n, (void *)c, (void *)c, owner);
  printf("%ld\n", total(n, (void *)c));
  for (volatile int i = 0; i < n * n; i++) printf("%a %a %a %d\n", a[i], b[i], c[i], owner[i % n]);
}
