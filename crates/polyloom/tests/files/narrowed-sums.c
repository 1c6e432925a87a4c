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

int main(int argc, char **argv) {
  static float image[64][W];
  int h = argc > 1 ? atoi(argv[1]) : 0;
  for (int i = 0; i < h * W; i++) image[i / W][i % W] = i * 37 % 101 / 7.0f;
  kernel(h, image);
  for (int i = 0; i < h * W; i++) printf("%a\n", image[i / W][i % W]);
  return 0;
}
