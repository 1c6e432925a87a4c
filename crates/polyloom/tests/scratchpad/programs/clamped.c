/* Clamped borders, with sizes as macros. */
#include "../harness.h"

#define H 50
#define W 6000
#define CLAMP(v, n) ((v) < 0 ? 0 : (v) > (n) - 1 ? (n) - 1 : (v))
uint8_t in[H][W], out[H][W];
static uint16_t sums[H][W];

void kernel(void) {
  for (int y = 0; y < H; y++)
    for (int x = 0; x < W; x++)
      sums[y][x] = in[CLAMP(y - 1, H)][x] + in[y][x] + in[CLAMP(y + 1, H)][x];
  for (int y = 0; y < H; y++)
    for (int x = 0; x < W; x++)
      out[y][x] = (sums[y][CLAMP(x - 1, W)] + sums[y][x] + sums[y][CLAMP(x + 1, W)]) >> 4;
}

void run(int n) { use_bytes(in, sizeof in), use_bytes(out, sizeof out), kernel(); }
