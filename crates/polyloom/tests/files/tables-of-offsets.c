// options: --scheduler pluto --thread-work 0
// options: --thread-work 0
// sizes: 0 1 2 3 9 70
// expect: preserved
// optimized-in: by_pairs
// optimized-in: by_offsets
// optimized-in: declared_inside
// Small tables of offsets are read as the numbers that they hold, unless something changes them.
#include <stdio.h>
#include <stdlib.h>

static const int around[4][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
static int changing[2] = {-1, 1};

static void by_pairs(float *image, const float *noise, int w, int h) {
#pragma scop
  for (int x = 1; x < w - 1; x++)
    for (int y = 1; y < h - 1; y++)
      for (int k = 0; k < 4; k++)
        image[y * w + x] += (image[(y + around[k][0]) * w + x + around[k][1]] - noise[x]) / 8;
#pragma endscop
}

static void by_offsets(float *to, const float *from, int w, int h) {
  int step[] = {-w, 1, w + 1};
#pragma scop
  for (int x = 0; x < w - 1; x++)
    for (int y = 1; y < h - 1; y++)
      for (int k = 0; k < 3; k++) to[y * w + x] += from[y * w + x + step[k]] / 4;
#pragma endscop
}

static void declared_inside(float *to, const float *from, int w, int h) {
#pragma scop
  for (int x = 1; x < w - 1; x++)
    for (int y = 1; y < h - 1; y++) {
      int step[4] = {x > 1 ? -2 : 0, -w, w};
      for (int k = 0; k < 4; k++) to[y * w + x] += from[y * w + x + step[k]] / 4 + step[3 - k];
    }
#pragma endscop
}

static void changed_inside(float *restrict to, const float *restrict from, int w, int h) {
#pragma scop
  for (int x = 1; x < w - 1; x++)
    for (int y = 1; y < h - 1; y++) {
      int step[2] = {-1, w};
      if (from[x] > 3) step[1]--;
      for (int k = 0; k < 2; k++) to[y * w + x] += from[y * w + x + step[k]] / 4;
    }
#pragma endscop
}

static void changed(float *restrict to, const float *restrict from, int w, int h) {
  int step[2] = {-1, w};
  step[0] = 0;
  w -= w > 0;
#pragma scop
  for (int x = 1; x < w - 1; x++)
    for (int y = 0; y < h; y++)
      for (int k = 0; k < 2; k++) to[y * w + x] += from[y * w + x + step[k]] - from[x + changing[k]];
#pragma endscop
}

static unsigned hash(const void *data, size_t bytes) {
  unsigned sum = 0;
  for (volatile size_t at = 0; at < bytes; at++) sum = sum * 31 + ((const unsigned char *)data)[at];
  return sum;
}

int main(int argc, char **argv) {
  const int w = argc > 1 ? atoi(argv[1]) : 9, h = w - w / 4;
  static float a[2 * 80 * 80], b[2 * 80 * 80];
  for (volatile int at = 0; at < 2 * 80 * 80; at++) a[at] = at % 23, b[at] = at % 7;
#define SHOW(call) (call, printf("%08x %08x\n", hash(a, sizeof a), hash(b, sizeof b)))
  SHOW(by_pairs(a, b, w, h));
  SHOW(by_offsets(b, a, w, h));
  SHOW(by_offsets(b + 1, b, w, h));
  SHOW(declared_inside(a, b, w, h));
  SHOW(changed_inside(a, b, w, h));
  changing[1] = 5;
  SHOW(changed(a, b, w, h));
  return 0;
}
