// What only a debugging build reads after the loops is still computed.
// beside: debugging.h report.h
// build-flags: -DDEBUG
// optimized-in: shown
// optimized-in: reset
#include <stdio.h>
#include <stdlib.h>
#include "debugging.h"

static float kept[200 * 200];

#ifdef DEBUG
#define DO(x) x
#define SHOW() printf("%d ", k)
#include "report.h"
#else
#define DO(x)
#define SHOW() do {} while (0)
static void report(void) {}
#endif
#define PEEK() printf("%g ", tmp[777])
#define DUMP() DO(PEEK())

void dropped(int n, const float *in, float *out) {
  float *tmp = malloc(sizeof *tmp * n * n);
  fputs("go ", stdout);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  fputs("done ", stdout);
  DUMP();
  free(tmp);
}

void skipped(int n, const float *in, float *out) {
  float *tmp = malloc(sizeof *tmp * n * n);
  fputs("go ", stdout);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  fputs("done ", stdout);
#ifdef DEBUG
  PEEK();
#endif
  free(tmp);
}

void released(int n, const float *in, float *out) {
  float *tmp = malloc(sizeof *tmp * n * n);
  fputs("go ", stdout);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  fputs("done ", stdout);
  release(tmp);
}

void reported(int n, const float *in, float *out) {
  fputs("go ", stdout);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) kept[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = kept[(y - 1) * n + x] + kept[(y + 1) * n + x];
  fputs("done ", stdout);
  report();
}

void shown(int n, const float *a, float *c) {
  int i, j, k = -1;
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++)
      for (k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * a[k * n + j];
  fputs("done ", stdout);
  SHOW();
}

void reset(int n, const float *a, float *c) {
  int i, j, k = -1;
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++)
      for (k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * a[k * n + j];
  fputs("done ", stdout);
#ifndef DEBUG
  k = 0;
#endif
  printf("%d ", k);
}

static unsigned hash(const void *p, size_t n) {
  unsigned h = 1;
  while (n--) h = h * 31 + ((const unsigned char *)p)[n];
  return h;
}

static float in[200 * 200], out[200 * 200];

int main(void) {
  void (*kernels[])(int, const float *, float *) = {
    dropped, skipped, released, reported, shown, reset
  };
  for (int i = 0; i < 200 * 200; i++) in[i] = i % 7 - 4 + i % 11 / 9.0;
  for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    kernels[k](200, in, out);
    printf("%x\n", hash(out, sizeof out));
  }
}
