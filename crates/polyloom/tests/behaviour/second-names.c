// beside: images.h
// optimized-in: blur_aliased
// An array with a second name is neither dead nor distinct from what that name means.
#include "images.h"

#define N 600
#define FILL(tmp) EACH(N) tmp[y * N + x] = in[y * N + x] * 2

static float aliased[N * N];
extern float view[N * N] __attribute__((alias("ali" "ased")));
KEEP void blur_aliased(const float *in, float *out) { FILL(aliased); BLUR(N, out, aliased); }

static float referred[N * N];
static float reference[N * N] __attribute__((weakref("referred")));
KEEP void blur_referred(const float *in, float *out) { FILL(referred); BLUR(N, out, referred); }

static float weakened[N * N];
#ifndef __clang__ /* For clang the pragma declares it. */
extern float weak_view[N * N];
#endif
#pragma weak weak_view = weakened
KEEP void blur_weakened(const float *in, float *out) { FILL(weakened); BLUR(N, out, weakened); }

static float assembled[N * N];
static float assembled[N * N] __attribute__((used));
__asm__(".globl assembled_view\n\t.set\tassembled_view,assembled");
extern float assembled_view[];
KEEP void blur_assembled(const float *in, float *out) { FILL(assembled); BLUR(N, out, assembled); }

static float placed[N * N] __attribute__((section("frames"), used));
extern float __start_frames[];
KEEP void blur_placed(const float *in, float *out) { FILL(placed); BLUR(N, out, placed); }

float grid[N][N];
extern float same[N][N] __attribute__((alias("grid")));
KEEP void turn(void) { EACH(N) grid[x][y] = same[y][x] + 1; }

int main(void) {
  float *in = noise(N), *out = noise(N);
  float *volatile views[] = {view, reference, weak_view, assembled_view, __start_frames};
  blur_aliased(in, out);
  blur_referred(in, out);
  blur_weakened(in, out);
  blur_assembled(in, out);
  blur_placed(in, out);
  for (int at = 0; at < 5; at++) show(N, views[at]);
  memcpy(grid, in, sizeof grid);
  turn();
  show(N, grid);
}
