/* Rows that are too long for rings, in flat arrays behind pointers. */
#include "../harness.h"

#include <stdlib.h>

void kernel(int h, int w, const float *restrict in, float *restrict out) {
  float *across = malloc(sizeof(float) * h * w);
  for (int y = 0; y < h; y++)
    for (int x = 1; x < w - 1; x++)
      across[y * w + x] = in[y * w + x - 1] + 2 * in[y * w + x] + in[y * w + x + 1];
  for (int y = 1; y < h - 1; y++)
    for (int x = 1; x < w - 1; x++)
      out[y * w + x] = across[(y - 1) * w + x] + 2 * across[y * w + x] + across[(y + 1) * w + x];
  free(across);
}

void run(int n) { kernel(n / 50, n, floats(n / 50 * n), floats(n / 50 * n)); }
