/* A pipeline inside a loop over frames. */
#include "../harness.h"

#define H 60
#define W 300
static int sums[H][W];

void kernel(int n, const uint8_t in[restrict][H][W], uint8_t out[restrict][H][W]) {
  for (int f = 0; f < n; f++) {
    for (int y = 0; y < H; y++)
      for (int x = 1; x < W - 1; x++) sums[y][x] = in[f][y][x - 1] + in[f][y][x + 1];
    for (int y = 1; y < H - 1; y++)
      for (int x = 1; x < W - 1; x++) out[f][y][x] = (sums[y - 1][x] + sums[y + 1][x]) >> 2;
  }
}

void run(int n) { kernel(n, bytes(n * H * W), bytes(n * H * W)); }
