// build-flags: -DDEBUG
// prints: done tmp 8f8a956c 167dffbc
// optimized-in: blur
// A build in which a macro reads the temporary gets the original loops, and the whole block.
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

#ifdef DEBUG
#define DUMP() printf("tmp %x\n", hash(tmp, sizeof *tmp * n * n))
#else
#define DUMP()
#endif

void blur(int n, const float *in, float *out) {
  float *tmp = malloc(sizeof *tmp * n * n);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  fputs("done ", stdout);
  DUMP();
  free(tmp);
}

int main(void) {
  float *out = noise(360000);
  blur(600, noise(360000), out);
  printf("%x\n", hash(out, sizeof(float) * 360000));
}
