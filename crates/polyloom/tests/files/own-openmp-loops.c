// options: --thread-work 0
// sizes: 1 2 37
// expect: optimized optimized refused
// report-has: `across` is contracted
// report-has: would run this threaded loop on one thread
// Pragmas that only share out a loop are dropped with it, unless that would show or cost the threads.
#include <stdio.h>
#include <stdlib.h>

static void blur(int n, const float *in, float *out) {
  int x, y;
  float *across = malloc(sizeof(float) * n * n);
#pragma scop
#ifdef _OPENMP
#pragma omp parallel for private(x) shared(across) schedule(static)
#endif
  for (y = 0; y < n; y++)
    for (x = 0; x < n - 1; x++) across[y * n + x] = in[y * n + x] + in[y * n + x + 1];
#pragma omp parallel for private(x)
  for (y = 0; y < n - 1; y++)
#pragma omp simd
    for (x = 0; x < n - 1; x++) out[y * n + x] = across[y * n + x] + across[(y + 1) * n + x];
#pragma endscop
  free(across);
}

static float observed(int n, float *a) {
  float t = -1;
#pragma scop
#pragma omp parallel for private(t)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) t = a[j * n + i], a[j * n + i] = t * t;
#pragma endscop
  return t;
}

static void scattered(int n, const int *restrict to, float *restrict a) {
#pragma scop
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[to[i]] += i;
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 37, to[40];
  static float in[1600], out[1600];
  for (int i = 0; i < 1600; i++) in[i] = i * 7 % 13, to[i % 40] = 39 - i % 40;
  blur(n, in, out);
  printf("%g\n", observed(n, out));
  scattered(n, to, out);
  for (int i = 0; i < 1600; i++) printf("%g ", out[i]);
}
