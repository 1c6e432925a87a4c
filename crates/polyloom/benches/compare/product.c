/* A matrix product. The benchmark defines MATRIX and fills in the loops. The entries are small
 * integers, so the result is exact in any order and with or without fused multiply-adds. */
#define _POSIX_C_SOURCE 199309L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* bt is b transposed. */
__attribute__((noinline))
void kernel(int n, MATRIX(c), MATRIX(a), MATRIX(b), MATRIX(bt)) {
#pragma scop
  PRODUCT;
#pragma endscop
}

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 1300;
  size_t bytes = sizeof(double[n][n]);
  double (*a)[n] = malloc(bytes), (*b)[n] = malloc(bytes);
  double (*bt)[n] = malloc(bytes), (*c)[n] = malloc(bytes);
  if (!a || !b || !bt || !c)
    return 1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      a[i][j] = (i * 7 + j * 3) % 17;
      b[i][j] = bt[j][i] = (i * 5 + j * 11) % 13;
      c[i][j] = (i + j) % 5;
    }
  double start = now();
  kernel(n, (void *)c, (void *)a, (void *)b, (void *)bt);
  fprintf(stderr, "kernel_seconds=%.6f\n", now() - start);
  unsigned long long hash = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      hash = hash * 1099511628211ull + (unsigned long long)c[i][j];
  printf("%016llx\n", hash);
  return 0;
}
