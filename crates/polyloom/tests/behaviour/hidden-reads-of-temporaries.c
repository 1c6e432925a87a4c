// beside: images.h
// flags: -std=gnu2x
// A temporary is not dead if later code reads it, however indirectly.
#include "images.h"
#include <ucontext.h>

#define FILL EACH(n) t[y * n + x] = in[y * n + x] * 2

KEEP void through_its_address(int n, const float *in, float *out) {
  float *t = malloc(sizeof *t * n * n);
  FILL;
  BLUR(n, out, t);
  printf("%a\n", (*&t)[4000]);
  free(t);
}

static void dump(float **p) { printf("%a\n", (*p)[4000]); free(*p); }
KEEP void in_a_cleanup(int n, const float *in, float *out) {
  [[__gnu__::__cleanup__(dump)]] float *t = malloc(sizeof *t * n * n);
  FILL;
  BLUR(n, out, t);
}

static const float *kept;
KEEP static void note(int, const float *keep, const float *look) { kept = keep; printf("%d\n", !look); }
KEEP void after_an_unnamed_parameter(int n, const float *in, float *out) {
  float *t = calloc(n * n, sizeof *t);
  note(0, t, in);
  FILL;
  BLUR(n, out, t);
  printf("%a\n", kept[4000]);
  free(t);
}

static float *last;
static void keep(void **p) { last = *p; }
static void *grab(size_t bytes) { __attribute__((cleanup(keep))) void *p = malloc(bytes); return p; }
KEEP void kept_by_the_allocator(int n, const float *in, float *out) {
  float *t = grab(sizeof *t * n * n);
  FILL;
  BLUR(n, out, t);
  printf("%a\n", last[4000]);
}

KEEP void through_text(int n, const float *in, float *out) {
  char text[40];
  void *back;
  float *t = calloc(n * n, sizeof *t);
  snprintf(text, sizeof text, "%p", (void *)t);
  FILL;
  BLUR(n, out, t);
  if (sscanf(text, "%p", &back) == 1) printf("%a\n", ((float *)back)[4000]);
}

#ifdef __clang__
int getcontext(ucontext_t *) __attribute__((returns_twice));
#endif
static ucontext_t again;
static volatile int rounds;
KEEP void on_a_second_return(int n, const float *in, float *out) {
  float *const t = calloc(n * n, sizeof *t);
  getcontext(&again);
  if (rounds++) { printf("%a\n", t[4000]); return; }
  FILL;
  BLUR(n, out, t);
  setcontext(&again);
}

int main(void) {
  through_its_address(600, noise(600), noise(600));
  in_a_cleanup(600, noise(600), noise(600));
  after_an_unnamed_parameter(600, noise(600), noise(600));
  kept_by_the_allocator(600, noise(600), noise(600));
  through_text(600, noise(600), noise(600));
  on_a_second_return(600, noise(600), noise(600));
}
