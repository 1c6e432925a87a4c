// options: --at-any-size --serial --vectorize never
// options: --at-any-size
// flags: -O3 -ffp-contract=off -fno-sanitize=all
// sizes: 0 1 64
// optimized-in: at_result
// optimized-in: in_variable
// optimized-in: in_cast
// optimized-in: in_argument
// optimized-in: in_union
// report-has: `by_table` stays a call here, and rounds a `double` to a `float`
// A helper's roundings are kept where a row leaves two elements after the last whole vector.
#include <stdio.h>
#include <stdlib.h>

#define W 128
typedef float Row[W];

static float by_result(float s, float x) { return s + 0.3 * x; }
static float by_variable(float s, float x) {
  float t = 0.3 * x, u = t;
  if (x > 3) return u * 0.1;
  return s + u * 0.7;
}
static double rounded(float x) { return (float)(x * 0.3); }
static float by_cast(float s, float x) { return s + rounded(x); }
static float scaled(float x) { return x * 0.3; }
static float by_argument(float s, float x) { return s + scaled(x * 0.9); }
static float by_union(float s, float x) {
  union { float f; int i; } u;
  u.f = s + 0.3 * x;
  return u.f;
}
/* Its static table keeps it from being inlined. */
static float by_table(float s, float x) {
  static const float weights[2] = {1, 2};
  float t = 0.3 * x;
  return x > 3 ? t * 0.1 : s + t * 0.7 * weights[1];
}

#define SUMS(add) \
  for (int i = 1; i < h - 1; i++) \
    for (int j = 1; j < W - 1; j++) { \
      float sum = 0; \
      for (int u = -1; u <= 1; u++) sum = add(sum, image[i + u][j]); \
      blurred[i][j] = sum; \
    }
#define SHARPEN \
  for (int i = 1; i < h - 1; i++) \
    for (int j = 1; j < W - 1; j++) image[i][j] += blurred[i][j]

__attribute__((noinline)) void at_result(int h, Row *restrict image) {
  Row *blurred = malloc(sizeof *blurred * (h + 1));
  if (!blurred) return;
  SUMS(by_result)
  SHARPEN;
  free(blurred);
}
__attribute__((noinline)) void in_variable(int h, Row *restrict image) {
  Row *blurred = malloc(sizeof *blurred * (h + 1));
  if (!blurred) return;
  SUMS(by_variable)
  SHARPEN;
  free(blurred);
}
__attribute__((noinline)) void in_cast(int h, Row *restrict image) {
  Row *blurred = malloc(sizeof *blurred * (h + 1));
  if (!blurred) return;
  SUMS(by_cast)
  SHARPEN;
  free(blurred);
}
__attribute__((noinline)) void in_argument(int h, Row *restrict image) {
  Row *blurred = malloc(sizeof *blurred * (h + 1));
  if (!blurred) return;
  SUMS(by_argument)
  SHARPEN;
  free(blurred);
}
__attribute__((noinline)) void in_union(int h, Row *restrict image) {
  Row *blurred = malloc(sizeof *blurred * (h + 1));
  if (!blurred) return;
  SUMS(by_union)
  SHARPEN;
  free(blurred);
}
__attribute__((noinline)) void not_inlined(int h, Row *restrict image) {
  Row *blurred = malloc(sizeof *blurred * (h + 1));
  if (!blurred) return;
  SUMS(by_table)
  SHARPEN;
  free(blurred);
}

int main(int argc, char **argv) {
  void (*const kernels[])(int, Row *) = {at_result, in_variable, in_cast, in_argument, in_union, not_inlined};
  static Row image[64];
  int h = argc > 1 ? atoi(argv[1]) : 0;
  for (int k = 0; k < 6; k++) {
    for (int i = 0; i < h * W; i++) image[i / W][i % W] = i * 37 % 101 / 7.0f;
    kernels[k](h, image);
    for (int i = 0; i < h * W; i++) printf("%a\n", image[i / W][i % W]);
  }
  return 0;
}
