/* An edge detector: a Gaussian blur in two passes, and then the Sobel operator. */
#include "edges.h"
#include <math.h>
#include <stdlib.h>

int find_edges(int w, int h, const uint8_t *in, uint8_t *out) {
  float *across = malloc(sizeof(float) * w * h);
  float *smooth = malloc(sizeof(float) * w * h);
  if (!across || !smooth) {
    free(across);
    free(smooth);
    return -1;
  }

  for (int y = 0; y < h; y++)
    for (int x = 2; x < w - 2; x++) {
      const uint8_t *p = in + y * w + x;
      across[y * w + x] = (p[-2] + 4 * p[-1] + 6 * p[0] + 4 * p[1] + p[2]) / 16.0f;
    }

  for (int y = 2; y < h - 2; y++) {
    progress(y, h);
    for (int x = 2; x < w - 2; x++) {
      const float *p = across + y * w + x;
      smooth[y * w + x] = (p[-2 * w] + 4 * p[-w] + 6 * p[0] + 4 * p[w] + p[2 * w]) / 16.0f;
    }
  }

  for (int y = 3; y < h - 3; y++)
    for (int x = 3; x < w - 3; x++) {
      const float *p = smooth + y * w + x;
      float dx = p[1 - w] + 2 * p[1] + p[1 + w] - p[-1 - w] - 2 * p[-1] - p[-1 + w];
      float dy = p[w - 1] + 2 * p[w] + p[w + 1] - p[-w - 1] - 2 * p[-w] - p[-w + 1];
      out[y * w + x] = (uint8_t)((fabsf(dx) + fabsf(dy)) / 8);
    }

  free(across);
  free(smooth);
  return 0;
}
