// beside: images.h
// optimized-in: through_its_address
// optimized-in: with_unknown_subscripts
// A pointer that is based on a `restrict` pointer may reach the same elements, by whatever way it
// got its value.
#include "images.h"
#include <stdint.h>

/* The call keeps the assignments before it out of the region. */
#define BARRIER fflush(stdout)
#define TURN(dst, src) EACH(n) dst[x * n + y] = src[y * n + x] + 1

static void default_to(float **p, float *restrict *other) { if (!*p) *p = *other; }
KEEP void through_its_address(int n, float *restrict dst, float *src) { default_to(&src, &dst); BARRIER; TURN(dst, src); }

KEEP void through_memcpy(int n, float *restrict dst, float *src) { memcpy(&src, (void *)&dst, sizeof src); BARRIER; TURN(dst, src); }

KEEP void through_a_star(int n, float *restrict dst, float *src) { src = *&dst; BARRIER; TURN(dst, src); }

static float *last;
static void remember(float *p) { last = p; }
KEEP void through_a_global(int n, float *restrict dst, float *src) { remember(dst); src = last; BARRIER; TURN(dst, src); }

KEEP void through_a_struct(int n, float *restrict dst, float *src) {
  struct { float *p; } box = {dst};
  src = box.p;
  BARRIER;
  TURN(dst, src);
}

KEEP void through_an_integer(int n, float *restrict dst, float *src) {
  src += ((intptr_t)dst - (intptr_t)src) / 4;
  BARRIER;
  TURN(dst, src);
}

KEEP void through_a_difference(int n, float *restrict dst, float *src) { src += dst - src; BARRIER; TURN(dst, src); }

KEEP void through_a_subscript(int n, float *restrict dst, float *src) {
  long d = dst - src;
  BARRIER;
  EACH(n) dst[x * n + y] = src[d + y * n + x] + 1;
}

KEEP void through_a_result(int n, float *restrict dst, float *src) { src = memset(dst, 0, 4); BARRIER; TURN(dst, src); }

static float *restrict canvas;
KEEP void from_the_caller(int n, const float *src) { TURN(canvas, src); }

KEEP void with_unknown_subscripts(int n, float *restrict dst, const float *src, const int *rows) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) dst[y * n + x] = src[rows[y * n + x]];
}

int main(void) {
  void (*const all[])(int, float *, float *) = {
    through_memcpy, through_a_star, through_a_global, through_a_struct,
    through_an_integer, through_a_difference, through_a_subscript, through_a_result,
  };
  float *image = noise(500);
  through_its_address(500, image, NULL);
  show(500, image);
  for (size_t at = 0; at < sizeof all / sizeof *all; at++) {
    all[at](500, image, image + 3);
    show(500, image);
  }
  canvas = noise(500);
  from_the_caller(500, canvas);
  show(500, canvas);
}
