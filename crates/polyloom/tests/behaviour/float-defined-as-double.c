// Macros that rename types reach neither the added definitions nor the types that generated code names.
// beside: single-precision.h
// optimized-in: leaky
// optimized-in: product
// optimized-in: narrowed
// optimized-in: wide_counts
#include <stdio.h>
#include <stdlib.h>
#include "single-precision.h"

#define float double
#define real double
#define STEP 5

void leaky(int h, int w, const float *restrict in, float *restrict out) {
  for (int y = 1; y < h - 1; y++)
    for (int x = 1; x < w - 1; x++) {
      float s = 0;
      for (int v = -1; v <= 1; v++)
        for (int u = -1; u <= 1; u++) s += in[(y + v) * w + x + u];
      out[y * w + x] = s * (s > 0 ? 1.0f : 0.25f);
    }
}

void product(int n, const single *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      real s = 0;
      for (int k = 0; k < n; k++) s += (float)third(a, n, i, k) * seventh(a, n, k, j) * STEP;
      c[i * n + j] = s;
    }
}

void narrowed(const float *a) {
  for (int i = 0; i < 200; i++)
    for (int j = 0; j < 200; j++)
      for (int k = 0; k < 200; k++) narrow[i][j] += a[i * 200 + k] * a[k * 200 + j];
}

#undef float
#define int long long
#define double float

void wide_counts(int n, const double *in, int *out) {
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      int s = 0;
      for (int v = -1; v <= 1; v++)
        for (int u = -1; u <= 1; u++) s += (int)(in[(y + v) * n + x + u] * 1e12);
      out[y * n + x] = s > 0 ? s : s / 4;
    }
}

#undef int
#undef double

static unsigned hash(const void *p, size_t n) {
  unsigned h = 1;
  while (n--) h = h * 31 + ((const unsigned char *)p)[n];
  return h;
}

static double in[400 * 400], out[400 * 400];
static float singles[400 * 400];
static long long counts[400 * 400];

int main(void) {
  for (int i = 0; i < 400 * 400; i++) singles[i] = in[i] = i % 7 - 4 + i % 11 / 9.0;
  leaky(400, 400, in, out);
  printf("%x\n", hash(out, sizeof out));
  product(200, singles, out);
  narrowed(in);
  wide_counts(400, singles, counts);
  printf("%x %x %x\n", hash(out, sizeof out), hash(narrow, sizeof narrow), hash(counts, sizeof counts));
}
