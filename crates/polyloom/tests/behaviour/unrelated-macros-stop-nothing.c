// Macros that do not change what the loops rely on neither stop the build nor change a result.
// beside: plain-macros.h
// build-flags: -DLEVEL=1 -DVERBOSE -DHOOK()=putchar(33) -DNDEBUG
// optimized-in: logged
// optimized-in: pasted
// optimized-in: restored
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef K
#define K 2
#endif
#include "plain-macros.h"

#ifndef HOOK
#define HOOK()
#endif
#ifdef VERBOSE
#define LOG(...) printf(__VA_ARGS__)
#else
#define LOG(...) ((void)0)
#endif

void logged(int n, const float *in, float *out) {
  float *tmp = malloc(sizeof *tmp * n * n);
  fputs("go ", stdout);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  fputs("done ", stdout);
  HOOK();
  LOG("%d ", n);
  assert(n > 0);
#ifdef VERBOSE
  puts("blurred");
#endif
  free(tmp);
}

void pasted(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += CALL(times, at(a, n, i, k), at(a, n, k, j)) * HALF(2) + REAL(3);
      c[i * n + j] = s;
    }
}

void restored(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += raised(a, n, i, k) * raised(a, n, k, j) * K;
      c[i * n + j] = s;
    }
}

static unsigned hash(const void *p, size_t n) {
  unsigned h = 1;
  while (n--) h = h * 31 + ((const unsigned char *)p)[n];
  return h;
}

static float in[200 * 200], out[200 * 200];

int main(void) {
  void (*kernels[])(int, const float *, float *) = {
    logged, pasted, restored
  };
  for (int i = 0; i < 200 * 200; i++) in[i] = i % 7 - 4 + i % 11 / 9.0;
  for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    kernels[k](200, in, out);
    printf("%x\n", hash(out, sizeof out));
  }
}
