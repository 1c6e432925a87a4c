// Writing out the window makes the argument constant, and the result is still that of the same
// build of the original: the library's under gcc, and its own under clang, which writes it out too.
#include <math.h>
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

void filter(int h, int w, const float *restrict in, float *restrict out) {
  for (int y = 0; y < h; y++)
    for (int x = 12; x < w - 12; x++) {
      float s = 0;
      for (int d = -12; d <= 12; d++) s += in[y * w + x + d] * tanhf(d * 0.1f);
      out[y * w + x] = s;
    }
}

int main(void) {
  float *out = noise(400 * 400);
  filter(400, 400, noise(400 * 400), out);
  printf("%x\n", hash(out, sizeof(float) * 400 * 400));
}
