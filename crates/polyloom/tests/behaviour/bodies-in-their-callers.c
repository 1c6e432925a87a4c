// beside: images.h
// output-has: fused
// The text of a function stands in place of its call only where it means the same.
#include "images.h"
#include <math.h>

#define ADD(value) EACH(n) d[y * n + x] = s[y * n + x] + value

struct cell { char c[3]; };
enum way { BACK = -1, FORTH = 1 };

static void plain(int n, float *d, const float *s) { ADD(sizeof(struct cell)); }
KEEP void ordinary(int n, const float *in, float *out) {
  float *t = malloc(sizeof *t * n * n);
  plain(n, t, in);
  BLUR(n, out, t);
  free(t);
}

static void f(int n, float *d, const float *s) { ADD(sizeof __func__); }
KEEP void func_name(int n, const float *in, float *out) {
  float *t = malloc(sizeof *t * n * n);
  f(n, t, in);
  BLUR(n, out, t);
  free(t);
}
static void g(int n, float *d, const float *s) { ADD(sizeof(__FUNCTION__) + sizeof __PRETTY_FUNCTION__); }
KEEP void gnu_names(int n, const float *in, float *out) {
  float *t = malloc(sizeof *t * n * n);
  g(n, t, in);
  BLUR(n, out, t);
  free(t);
}
static void h(int n, float *d, const float *s) { ADD(__builtin_FUNCTION()[0]); }
KEEP void builtin_name(int n, const float *in, float *out) {
  float *t = malloc(sizeof *t * n * n);
  h(n, t, in);
  BLUR(n, out, t);
  free(t);
}

KEEP void hides_a_struct(int n, const float *in, float *out) {
  struct cell { double v[9]; } own = {{1}}; (void)own;
  float *t = malloc(sizeof *t * n * n);
  plain(n, t, in);
  BLUR(n, out, t);
  free(t);
}
static void cast(int n, float *d, const float *s) { ADD((enum way)(x - 7)); }
KEEP void hides_an_enum(int n, const float *in, float *out) {
  enum way { UP, DOWN } own = DOWN; (void)own;
  float *t = malloc(sizeof *t * n * n);
  cast(n, t, in);
  BLUR(n, out, t);
  free(t);
}

static int calls;
static void counted(int n, float d[(calls++, n * n)], const float *s) { EACH(n) d[y * n + x] = s[y * n + x]; }
KEEP void length_has_an_effect(int n, const float *in, float *out) {
  float *t = malloc(sizeof *t * n * n);
  counted(n, t, in);
  BLUR(n, out, t);
  free(t);
}

static void divide(int n, float *d, const float *s) { EACH(n) d[y * n + x] = s[y * n + x] / 3.3f; }
#ifndef __clang__
void has_options(int n, const float *in, float *out);
void has_options(int n, const float *in, float *out) __attribute__((optimize("fast-math")));
#endif
KEEP void has_options(int n, const float *in, float *out) {
  float *t = malloc(sizeof *t * n * n);
  divide(n, t, in);
  BLUR(n, out, t);
  free(t);
}

struct gain;
static const struct gain *get_gain(void);
static void amplify(int n, float *d, const float *s, const struct gain *by);
KEEP void type_comes_later(int n, const float *in, float *out) {
  const struct gain *by = get_gain();
  float *t = malloc(sizeof *t * n * n);
  amplify(n, t, in, by);
  BLUR(n, out, t);
  free(t);
}
struct gain { float factor; };
static const struct gain *get_gain(void) { static struct gain only = {3}; return &only; }
static void amplify(int n, float *d, const float *s, const struct gain *by) {
  EACH(n) d[y * n + x] = s[y * n + x] * by->factor;
}

static float soft(float v) { if (v < 0) return fabsf(v) * 3; return v; }
KEEP void hides_a_function(int n, const float *in, float *out) {
  float fabsf = in[0];
  EACH(n) { float v = in[y * n + x]; if (v > fabsf) out[y * n + x] = soft(v - 0.5f); else out[y * n + x] = v * 2; }
}

static void polynomial(int n, float *d, const float *s) { ADD(s[y * n + x] / 3.3f * s[y * n + x]); }
#ifdef __clang__
#pragma STDC FP_CONTRACT ON
#else
#pragma GCC push_options
#pragma GCC optimize("fast-math")
#endif
KEEP void under_a_pragma(int n, const float *in, float *out) {
  float *t = malloc(sizeof *t * n * n);
  polynomial(n, t, in);
  BLUR(n, out, t);
  free(t);
}
#ifndef __clang__
#pragma GCC pop_options
#endif

int main(void) {
  void (*const all[])(int, const float *, float *) = {
    ordinary, func_name, gnu_names, builtin_name, hides_a_struct, hides_an_enum,
    length_has_an_effect, has_options, type_comes_later, hides_a_function, under_a_pragma,
  };
  float *in = noise(600), *out = noise(600);
  for (size_t at = 0; at < sizeof all / sizeof *all; at++) {
    all[at](600, in, out);
    show(600, out);
  }
  printf("%d\n", calls);
}
