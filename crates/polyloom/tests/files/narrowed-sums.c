// options: --at-any-size --serial --vectorize never
// options: --thread-work 0
// flags: -O3 -ffp-contract=off -fno-sanitize=all
// sizes: 0 1 64
// output-has: pl_hide_float(
#include <stdio.h>
#include <stdlib.h>

#define W 128

/* A row leaves two elements after the last whole vector, and gcc 12 skips their roundings. */
__attribute__((noinline)) void kernel(int h, float image[restrict][W]) {
  float(*blurred)[W] = malloc(sizeof *blurred * (h + 1));
  if (!blurred) return;
#pragma scop
  for (int i = 1; i < h - 1; i++)
    for (int j = 1; j < W - 1; j++) {
      float sum = 0;
      for (int u = -1; u <= 1; u++) sum += 0.3 * image[i + u][j];
      blurred[i][j] = sum;
    }
  for (int i = 1; i < h - 1; i++)
    for (int j = 1; j < W - 1; j++) image[i][j] += blurred[i][j];
#pragma endscop
  free(blurred);
}

static inline double halved(double x) { return -x / 2; }
static inline float ratio(float x, float y) { return y != 0 ? x / y : 0; }

/* The hidden result of a conversion is still harmless in an arm that is not chosen. */
__attribute__((noinline)) void divide(int h, float image[restrict][W], const float *restrict by) {
#pragma scop
  for (int j = 0; j < W; j++)
    for (int i = 0; i < h; i++) image[i][j] = ratio(halved(image[i][j]), by[j]);
#pragma endscop
}

int main(int argc, char **argv) {
  static float image[64][W];
  int h = argc > 1 ? atoi(argv[1]) : 0;
  for (int i = 0; i < h * W; i++) image[i / W][i % W] = i * 37 % 101 / 7.0f;
  kernel(h, image);
  static const float by[W] = {[3] = 1.5f, [W - 1] = 3};
  divide(h / 2, image, by);
  for (int i = 0; i < h * W; i++) printf("%a\n", image[i / W][i % W]);
  return 0;
}
