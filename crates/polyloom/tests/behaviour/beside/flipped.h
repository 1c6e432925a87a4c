#ifndef FLIPPED_H
#define FLIPPED_H

static inline float at(const float *a, int n, int y, int x) {
#ifdef FLIP
  return a[(n - 1 - y) * n + x];
#else
  return a[y * n + x];
#endif
}

#if defined(FLIP) && FLIP > 0
#include "flipped-columns.h"
#else
#include "flipped-rows.h"
#endif

#ifdef FLIP
#define INDEX(y, x) x * n + y
#define TALLY(x) reads += (x) & 1;
#else
#define INDEX(y, x) y * n + x
#define TALLY(x)
#endif
static inline float indexed(const float *a, int n, int y, int x) { return a[INDEX(y, x)]; }
#undef INDEX

static long reads;
static inline float tallied(const float *a, int n, int y, int x) {
  TALLY(x)
  return a[y * n + x];
}

#define SCALED FLIP
static inline float forgotten(const float *a, int n, int y, int x) {
#if SCALED
  y /= 2;
#endif
  return a[y * n + x];
}
#undef SCALED

#endif
