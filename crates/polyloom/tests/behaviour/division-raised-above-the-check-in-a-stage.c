// prints: bad number of parts
// A division stays behind the stage that rejects its divisor.
#include <stdio.h>
#include <stdlib.h>

static float *noise(size_t n) {
  static unsigned s = 1;
  float *p = malloc(n * sizeof *p);
  for (size_t i = 0; i < n; i++) p[i] = ((s = s * 1664525u + 1013904223u) >> 8) % 2001 / 1000.f - 1;
  return p;
}

static void scale(int n, int parts, float *d, const float *s) {
  if (parts <= 0) { puts("bad number of parts"); exit(0); }
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) d[y * n + x] = s[y * n + x] * 2;
}

__attribute__((noinline)) int pipeline(int n, int parts, const float *in, float *out) {
  float *a = malloc(sizeof *a * n * n);
  scale(n, parts, a, in);
  int share = n / parts;
  float *b = malloc(sizeof *b * n * n);
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) b[y * n + x] = a[(y - 1) * n + x] + a[(y + 1) * n + x];
  free(a);
  for (int y = 2; y < n - 2; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = (b[(y - 1) * n + x] + b[(y + 1) * n + x]) * share;
  free(b);
  return share;
}

int main(void) {
  volatile int parts = 0;
  float *out = noise(360000);
  printf("%d\n", pipeline(600, parts, noise(360000), out));
}
