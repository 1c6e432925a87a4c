// Macros that rename keywords, library functions and the words of OpenMP leave generated code alone.
// flags: -Dschedule=3 -Dinline=
// build-flags: -Dstatic=
// optimized-in: triangle
// optimized-in: blur
// optimized-in: gather
#include <stdio.h>
#include <stdlib.h>

static int blocks;
static void *counted(size_t n) { return blocks++, malloc(n); }

#define malloc(n) counted(n)
#define abs(x) ((x) < 0 ? -(x) : (x))
#define const
#define restrict
#define long
#define dynamic 2
#define parallel 0.5
#define collapse 1
#define aligned 4
#define vector_size 8
#define max 255
#define omp_get_max_threads() 1
#define __attribute__(x)
#define for if (0) {} else for

void triangle(int n, const double *restrict a, double *restrict c) {
  int unused __attribute__((unused)) = 0;
  for (int i = unused; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * a[k * n + j] * parallel + dynamic * schedule;
}

#undef for

void blur(int n, const double *in, double *out) {
  double *tmp = malloc(sizeof *tmp * n * n);
  for (long int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = abs(in[y * n + x]) * aligned;
  for (int y = collapse; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x] / vector_size;
  free(tmp);
}

void gather(int n, const int *at, const double *a, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[at[i] * n + k] * a[k * n + j] / max;
}

static double in[300 * 300], out[300 * 300];
static int at[300];

int main(void) {
  for (int i = 0; i < 300 * 300; i++) in[i] = i % 7 - 4, at[i % 300] = i % 300 * 7 % 300;
  blur(300, in, out);
  triangle(300, in, out);
  gather(300, at, in, out);
  unsigned h = 1;
  for (size_t i = 0; i < sizeof out; i++) h = h * 31 + ((unsigned char *)out)[i];
  printf("%x %d\n", h, blocks);
}
