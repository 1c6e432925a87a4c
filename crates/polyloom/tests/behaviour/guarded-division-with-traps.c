// flags: -ftrapping-math
// prints: 16d80aab
// output-has: / $(..., q, 1)
// A guarded division does not trap where its test fails. clang keeps traps only under this flag.
#define _GNU_SOURCE
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned hash(const void *p, size_t n) {
  unsigned h = 1;
  for (size_t i = 0; i < n; i++) h = h * 31 + ((const unsigned char *)p)[i];
  return h;
}
static float *noise(size_t n) {
  static unsigned s = 1;
  float *p = malloc(n * sizeof *p);
  for (size_t i = 0; i < n; i++) p[i] = ((s = s * 1664525u + 1013904223u) >> 8) % 2001 / 1000.f - 1;
  return p;
}

__attribute__((noinline))
void normalize(int h, int w, const float *restrict sum, const float *restrict weight, float *restrict out) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      float s = sum[y * w + x], q = weight[y * w + x];
      out[y * w + x] = q > 0 ? s / q : 0;
    }
}

int main(void) {
  float *sum = noise(1440000), *weight = noise(1440000), *out = noise(1440000);
  weight[77] = 0;
  feenableexcept(FE_DIVBYZERO | FE_INVALID);
  normalize(1200, 1200, sum, weight, out);
  printf("%x\n", hash(out, sizeof(float) * 1440000));
}
