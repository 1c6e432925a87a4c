/* The opening of an 8-bit image by a 3 x 3 square, subtracted from the image. */
#include "harness.h"

KERNEL kernel(int n, const uint8_t *in, uint8_t *out) {
  uint8_t *eroded = malloc((size_t)n * n), *opened = malloc((size_t)n * n);
#pragma scop
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      uint8_t least = 255;
      for (int i = -1; i <= 1; i++)
        for (int j = -1; j <= 1; j++)
          if (in[(y + i) * n + x + j] < least)
            least = in[(y + i) * n + x + j];
      eroded[y * n + x] = least;
    }
  for (int y = 2; y < n - 2; y++)
    for (int x = 2; x < n - 2; x++) {
      uint8_t most = 0;
      for (int i = -1; i <= 1; i++)
        for (int j = -1; j <= 1; j++)
          if (eroded[(y + i) * n + x + j] > most)
            most = eroded[(y + i) * n + x + j];
      opened[y * n + x] = most;
    }
  for (int y = 2; y < n - 2; y++)
    for (int x = 2; x < n - 2; x++)
      out[y * n + x] = in[y * n + x] - opened[y * n + x];
#pragma endscop
  free(eroded);
  free(opened);
}

int main(int argc, char **argv) {
  const int n = SIZE(6000);
  FILLED(uint8_t, in, n * n, 255);
  FILLED(uint8_t, out, n * n, 255);
  MEASURE(kernel(n, in, out), out);
  return 0;
}
