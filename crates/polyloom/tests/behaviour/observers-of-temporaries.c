// beside: probe.h
// sizes: 0 1 300
// optimized-in: logged
// optimized-in: limited
// optimized-in: variable
// output-lacks: calloc)
// Whatever looks at the size of a temporary sees the size that it is written with, on either path.
#include <string.h>
#include "probe.h"
#define BLUR(t) \
  for (int y = 0; y < n; y++) \
    for (int x = 0; x < n; x++) t[y * n + x] = in[y * n + x] * 2; \
  for (int y = 1; y < n - 1; y++) \
    for (int x = 0; x < n; x++) out[y * n + x] = t[(y - 1) * n + x] + t[(y + 1) * n + x]
static size_t last;
static void *remember(size_t bytes) {
  void *p = (last = bytes, malloc(bytes + 1));
  return p;
}
static void *refuse(size_t bytes) {
  void *p = malloc(bytes + 1);
  if (!p || bytes > 100000) return NULL;
  return p;
}
static void *plain(size_t bytes) {
  void *p = malloc(bytes);
  if (!p && bytes) exit(fprintf(stderr, "no %zu bytes\n", bytes));
  return p;
}
static float fixed[300 * 300];
typedef char twin[sizeof fixed];
enum { CELLS = sizeof fixed / sizeof *fixed };

KERNEL int logged(int n, const float *in, float *out) {
  float *t = remember(sizeof *t * n * n);
  BLUR(t);
  free(t);
  return (int)last;
}
KERNEL int limited(int n, const float *in, float *out) {
  float *t = refuse(sizeof *t * n * n);
  if (!t) return -1;
  BLUR(t);
  free(t);
  return 0;
}
KERNEL int wrapped(int n, const float *in, float *out) {
  float *t;
  t = plain(sizeof *t * n * n);
  BLUR(t);
  free(t);
  return 0;
}
KERNEL int variable(int n, const float *in, float *out) {
  if (!n) return 0;
  float t[n * n];
  BLUR(t);
  return 0;
}
KERNEL int typed(int n, const float *in, float *out) {
  BLUR(fixed);
  return (int)sizeof(twin) + CELLS;
}
KERNEL int checked_later(int n, const float *in, float *out) {
  float *t = malloc(sizeof *t * n * n + 1);
  if (n == 300) return free(t), -2;
  BLUR(t);
  free(t);
  return 0;
}

int main(int argc, char **argv) {
  int (*const kernels[])(int, const float *, float *) = {logged, limited, wrapped, variable, typed, checked_later};
  const int n = atoi(argv[argc - 1]);
  for (int kernel = 0; kernel < 6; kernel++)
    for (int in_place = 0; in_place < 2; in_place++) {
      float *out = noise(n * n);
      const int result = kernels[kernel](n, in_place ? out : noise(n * n), out);
      printf("%d %x\n", result, hash(out, sizeof *out * n * n));
    }
}
