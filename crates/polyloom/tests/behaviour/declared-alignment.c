// prints: 6229587e
// optimized-in: blur
// The original loops get a temporary with the alignment that it is declared with.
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

#define W 640
static float tmp[600][W] __attribute__((aligned(64)));

__attribute__((noinline)) void blur(int h, float (*in)[W], float (*out)[W]) {
  for (int y = 0; y < h; y++) {
#pragma omp simd aligned(tmp : 64)
    for (int x = 0; x < W; x++) tmp[y][x] = in[y][x] * 2;
  }
  for (int y = 1; y < h - 1; y++)
    for (int x = 0; x < W; x++) out[y][x] = tmp[y - 1][x] + tmp[y + 1][x];
}

int main(void) {
  float *image = noise(600 * W);
  blur(600, (float (*)[W])image, (float (*)[W])image); /* in place */
  printf("%x\n", hash(image, sizeof(float) * 600 * W));
}
