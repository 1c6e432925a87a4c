// prints: 1440000 bytes, 167dffbc
// optimized-in: blur
// A wrapper that adds up the sizes of its blocks sees them whole.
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

static size_t used;
static void *xmalloc(size_t bytes) {
  void *p = malloc(bytes);
  if (!p || (used += bytes) > 1u << 30) exit(1);
  return p;
}

void blur(int n, const float *in, float *out) {
  float *tmp = xmalloc(sizeof(float) * n * n);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  free(tmp);
}

int main(void) {
  float *out = noise(360000);
  blur(600, noise(360000), out);
  printf("%zu bytes, %x\n", used, hash(out, sizeof(float) * 360000));
}
