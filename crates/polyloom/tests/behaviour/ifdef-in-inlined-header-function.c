// A build that takes other branches in inlined functions gets the original loops.
// beside: flipped.h flipped-rows.h flipped-columns.h
// build-flags: -DFLIP
// optimized-in: by_at
// optimized-in: by_included
// optimized-in: by_indexed
// optimized-in: by_tallied
// optimized-in: by_renamed
#include <stdio.h>
#include "flipped.h"

static inline float renamed(const float *a, int n, int y, int x) { return a[y * n + x]; }
#ifdef FLIP
#define renamed(a, n, y, x) renamed(a, n, x, y)
#endif

void by_at(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += at(a, n, i, k) * at(a, n, k, j);
      c[i * n + j] = s;
    }
}

void by_included(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += included(a, n, i, k) * included(a, n, k, j);
      c[i * n + j] = s;
    }
}

void by_indexed(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += indexed(a, n, i, k) * indexed(a, n, k, j);
      c[i * n + j] = s;
    }
}

void by_tallied(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += tallied(a, n, i, k) * tallied(a, n, k, j);
      c[i * n + j] = s;
    }
}

void by_forgotten(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += forgotten(a, n, i, k) * forgotten(a, n, k, j);
      c[i * n + j] = s;
    }
}

void by_renamed(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += renamed(a, n, i, k) * renamed(a, n, k, j);
      c[i * n + j] = s;
    }
}

static inline float threaded(const float *a, int n, int y, int x) {
#ifdef _OPENMP
  y = n - 1 - y;
#endif
  return a[y * n + x];
}

void by_threaded(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += threaded(a, n, i, k) * threaded(a, n, k, j);
      c[i * n + j] = s;
    }
}

#ifdef FLIP
#define ADJUST(v) ((v) -= 2)
#else
#define ADJUST(v) (void)(v)
#endif

void adjusted(int n, const float *a, float *c) {
  int m = n;
  ADJUST(m);
  puts("go");
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < m; k++) s += a[i * n + k] * a[k * n + j];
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
    by_at, by_included, by_indexed, by_tallied, by_forgotten, by_renamed, by_threaded, adjusted
  };
  for (int i = 0; i < 200 * 200; i++) in[i] = i % 7 - 4 + i % 11 / 9.0;
  for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    kernels[k](200, in, out);
    printf("%x\n", hash(out, sizeof out));
  }
  printf("%ld\n", reads);
}
