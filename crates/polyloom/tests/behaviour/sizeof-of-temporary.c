// prints: 1440000 b27fef24
// optimized-in: blur
// A declaration at file scope takes its size from a temporary.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

#define N 600
static float tmp[N][N];
static float out[sizeof tmp / sizeof tmp[0]][N];
static float in[N][N];

void blur(void) {
  for (int y = 0; y < N; y++)
    for (int x = 0; x < N; x++) tmp[y][x] = in[y][x] * 2;
  for (int y = 1; y < N - 1; y++)
    for (int x = 0; x < N; x++) out[y][x] = tmp[y - 1][x] + tmp[y + 1][x];
}

int main(void) {
  memcpy(in, noise(N * N), sizeof in);
  blur();
  printf("%zu %x\n", sizeof out, hash(out, sizeof out));
}
