// beside: images.h weak-names.h strong-definitions.c
// optimized-in: calls_fixed
// Nothing is concluded from a definition that another file may replace.
#include "images.h"
#include "weak-names.h"

#define PRODUCT(read) \
  for (int i = 0; i < n; i++) \
    for (int j = 0; j < n; j++) \
      for (int k = 0; k < n; k++) c[i * n + j] += read(a, i * n + k) * read(a, k * n + j)

#pragma weak before
float before(const float *m, int i) { return m[i]; }
KEEP void calls_before(int n, float *restrict c, const float *a) { PRODUCT(before); }

float after(const float *m, int i) { return m[i]; }
KEEP void calls_after(int n, float *restrict c, const float *a) { PRODUCT(after); }
#pragma weak after

_Pragma("weak by_operator")
float by_operator(const float *m, int i) { return m[i]; }
KEEP void calls_by_operator(int n, float *restrict c, const float *a) { PRODUCT(by_operator); }

float in_a_header(const float *m, int i) { return m[i]; }
KEEP void calls_in_a_header(int n, float *restrict c, const float *a) { PRODUCT(in_a_header); }

float redeclared(const float *, int);
extern float redeclared(const float *, int) __attribute__((weak));
float redeclared(const float *m, int i) { return m[i]; }
KEEP void calls_redeclared(int n, float *restrict c, const float *a) { PRODUCT(redeclared); }

void declares(void) { extern float in_a_block(const float *, int) __attribute__((__weak__)); (void)in_a_block; }
float in_a_block(const float *m, int i) { return m[i]; }
KEEP void calls_in_a_block(int n, float *restrict c, const float *a) { PRODUCT(in_a_block); }

float labelled(const float *, int) __asm__("label") __attribute__((weak));
float labelled(const float *m, int i) { return m[i]; }
KEEP void calls_labelled(int n, float *restrict c, const float *a) { PRODUCT(labelled); }

__attribute__((noinline)) inline float elsewhere(const float *m, int i) { return m[i]; }
KEEP void calls_elsewhere(int n, float *restrict c, const float *a) { PRODUCT(elsewhere); }

float fixed(const float *m, int i) { return m[i]; }
KEEP void calls_fixed(int n, float *restrict c, const float *a) { PRODUCT(fixed); }

__attribute__((weak)) const int margin = 300;
KEEP void bounded(int n, float *out) {
  for (int x = 1; x < n - 1; x++)
    for (int y = margin; y < n; y++) out[y * n + x] = out[(y - margin) * n + x + 1] + 1;
}

extern float *kept;
#pragma weak look_at
#pragma weak get_block
void look_at(float *p) { (void)p; }
void *get_block(size_t bytes) { return malloc(bytes); }

KEEP void lends(int n, const float *in, float *out) {
  float *t = malloc(sizeof *t * n * n);
  look_at(t);
  EACH(n) t[y * n + x] = in[y * n + x] * 2;
  BLUR(n, out, t);
}

KEEP void allocates(int n, const float *in, float *out) {
  float *t = get_block(sizeof *t * n * n);
  EACH(n) t[y * n + x] = in[y * n + x] * 2;
  BLUR(n, out, t);
}

int main(void) {
  void (*const all[])(int, float *, const float *) = {
    calls_before, calls_after, calls_by_operator, calls_in_a_header, calls_redeclared,
    calls_in_a_block, calls_labelled, calls_elsewhere, calls_fixed,
  };
  float *in = noise(600), *out = noise(600);
  for (size_t at = 0; at < sizeof all / sizeof *all; at++) {
    all[at](200, out, in);
    show(200, out);
  }
  bounded(600, out);
  show(600, out);
  lends(600, in, out);
  show(600, kept);
  allocates(600, in, out);
  show(600, kept);
}
