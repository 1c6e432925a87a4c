/* Square images of noise, loops over them, and a hash to print. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))
#define EACH(n) for (int y = 0; y < n; y++) for (int x = 0; x < n; x++)
#define BLUR(n, out, t) \
  for (int y = 1; y < n; y++) for (int x = 0; x < n; x++) out[y * n + x] = t[y * n + x] + t[(y - 1) * n + x]

static inline float *noise(int n) {
  static unsigned s = 1;
  float *p = malloc(sizeof *p * n * n);
  for (float *at = p; at < p + n * n; at++) *at = ((s = s * 1664525u + 1013904223u) >> 8) % 2001 / 1000.f - 1;
  return p;
}

static inline void show(int n, const void *image) {
  unsigned h = 1;
  for (size_t i = 0; i < sizeof(float) * n * n; i++) h = h * 31 + ((const unsigned char *)image)[i];
  printf("%x\n", h);
}
