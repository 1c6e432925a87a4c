/* Sharpens a frame from a camera and marks its edges. The frames are flat, behind `restrict` pointers, and
 * each window is clamped at the borders. */
#include <stdint.h>

#define WIDTH 80
#define HEIGHT 60

static uint16_t across[WIDTH * HEIGHT];
static uint8_t smooth[WIDTH * HEIGHT];

static inline int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }

void sharpen(const uint8_t *restrict src, uint8_t *restrict dst) {
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++) {
      int left = clamp(x - 1, 0, WIDTH - 1), right = clamp(x + 1, 0, WIDTH - 1);
      across[y * WIDTH + x] = src[y * WIDTH + left] + 2 * src[y * WIDTH + x] + src[y * WIDTH + right];
    }
  for (int y = 0; y < HEIGHT; y++) {
    int up = clamp(y - 1, 0, HEIGHT - 1), down = clamp(y + 1, 0, HEIGHT - 1);
    for (int x = 0; x < WIDTH; x++)
      smooth[y * WIDTH + x] =
          (across[up * WIDTH + x] + 2 * across[y * WIDTH + x] + across[down * WIDTH + x] + 8) >> 4;
  }
  for (int y = 0; y < HEIGHT; y++) {
    int up = clamp(y - 1, 0, HEIGHT - 1), down = clamp(y + 1, 0, HEIGHT - 1);
    for (int x = 0; x < WIDTH; x++) {
      int slope = smooth[down * WIDTH + x] - smooth[up * WIDTH + x];
      int detail = src[y * WIDTH + x] - smooth[y * WIDTH + x];
      dst[y * WIDTH + x] = slope > 48 || slope < -48 ? 255 : clamp(src[y * WIDTH + x] + detail, 0, 254);
    }
  }
}
