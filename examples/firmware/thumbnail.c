/* Halves an image: a separable 5x5 Gaussian, and then the mean of each 2x2 block.
 * The temporaries have a section and an alignment, which their rings must keep. */
#include <stdint.h>

#define W 64
#define H 48

uint8_t in[H + 4][W + 4], out[H / 2][W / 2];
static uint16_t across[H + 4][W] __attribute__((section(".bss.fast"), aligned(32)));
static uint8_t blurred[H][W] __attribute__((section(".bss.fast"), aligned(32)));
static const uint8_t weights[5] = {1, 4, 6, 4, 1};

void thumbnail(void) {
  for (int y = 0; y < H + 4; y++)
    for (int x = 0; x < W; x++) {
      unsigned sum = 0;
      for (int k = 0; k < 5; k++)
        sum += weights[k] * in[y][x + k];
      across[y][x] = sum;
    }
  for (int y = 0; y < H; y++)
    for (int x = 0; x < W; x++) {
      unsigned sum = 128;
      for (int k = 0; k < 5; k++)
        sum += weights[k] * across[y + k][x];
      blurred[y][x] = sum >> 8;
    }
  for (int y = 0; y < H / 2; y++)
    for (int x = 0; x < W / 2; x++)
      out[y][x] = (blurred[2 * y][2 * x] + blurred[2 * y][2 * x + 1] + blurred[2 * y + 1][2 * x] +
                   blurred[2 * y + 1][2 * x + 1] + 2) >> 2;
}
