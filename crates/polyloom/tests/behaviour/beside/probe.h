/* Data and digests for tests of behaviour. */
#include <stdio.h>
#include <stdlib.h>
#define KERNEL __attribute__((noinline)) static
static inline unsigned hash(const void *p, size_t n) {
  unsigned h = 1;
  while (n--) h = h * 31 + ((const unsigned char *)p)[n];
  return h;
}
/* Numbers from -1 to 1, among them zeros. */
static inline float *noise(size_t n) {
  static unsigned s = 1;
  float *p = malloc(n * sizeof *p + 1);
  while (n--) p[n] = ((s = s * 1664525u + 1013904223u) >> 8) % 2001 / 1000.f - 1;
  return p;
}
