// Assertions that were off for polyloom run in a build that has them.
// optimize-flags: -DNDEBUG
// optimized-in: direct
// optimized-in: by_at
// optimized-in: own
#include <assert.h>
#include <stdio.h>

static long checks;

#ifdef NDEBUG
#define VERIFY(c) ((void)0)
#else
#define VERIFY(c) ((c) ? (void)0 : (void)puts("failed"))
#endif

static inline int passes(void) { return ++checks > 0; }

static inline float at(const float *a, int n, int y, int x) {
  assert(passes());
  return a[y * n + x];
}

void by_at(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += at(a, n, i, k) * at(a, n, k, j);
      c[i * n + j] = s;
    }
}

void direct(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += a[i * n + k] * a[k * n + j];
      assert(passes());
      c[i * n + j] = s;
    }
}

void own(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += a[i * n + k] * a[k * n + j];
      VERIFY(passes());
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
    by_at, direct, own
  };
  for (int i = 0; i < 200 * 200; i++) in[i] = i % 7 - 4 + i % 11 / 9.0;
  for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    kernels[k](200, in, out);
    printf("%x\n", hash(out, sizeof out));
  }
  printf("%ld\n", checks);
}
