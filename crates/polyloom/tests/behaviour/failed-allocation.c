// prints: status -1
// optimized-in: blur
// The function's own test sees that its temporary cannot be allocated.
#include <sys/resource.h>
#include <stdio.h>
#include <stdlib.h>

static float *noise(size_t n) {
  static unsigned s = 1;
  float *p = malloc(n * sizeof *p);
  for (size_t i = 0; i < n; i++) p[i] = ((s = s * 1664525u + 1013904223u) >> 8) % 2001 / 1000.f - 1;
  return p;
}

__attribute__((noinline)) int blur(int n, const float *in, float *out) {
  float *tmp = malloc(sizeof *tmp * n * n);
  if (!tmp) return -1;
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  free(tmp);
  return 0;
}

int main(void) {
  float *image = noise(1000000);
  fputs("status ", stdout);
  setrlimit(RLIMIT_AS, &(struct rlimit){1, 1}); /* no more memory */
  printf("%d\n", blur(1000, image, image));
}
