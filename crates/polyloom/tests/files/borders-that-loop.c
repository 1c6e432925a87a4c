// options: --scheduler pluto --thread-work 0
// options: --thread-work 0
// sizes: 0 1 2 3 9 70
// expect: preserved
// optimized-in: mirrored
// optimized-in: reflected
// optimized-in: wrapped
// optimized-in: displaced
// report-has: a position is not far outside its range
// Borders that a loop folds back. A filter that is longer than its line folds many times, and then
// the loops as written must run.
#include <stdio.h>
#include <stdlib.h>

static long mirror(long at, long count) {
  while (at < 0 || at >= count) at = at < 0 ? -at - 1 : 2 * count - at - 1;
  return at;
}

static int reflect(int count, int at) {
  for (;;) {
    if (at < 0) at = -1 - at;
    else if (at >= count) at = 2 * count - 1 - at;
    else break;
  }
  return at;
}

static void mirrored(float *to, const float *from, int w, int h, int reach) {
#pragma scop
  for (int x = 0; x < w; x++)
    for (int y = 0; y < h; y++)
      for (int k = 1; k <= reach; k++)
        to[y * w + x] += from[mirror(y - k, h) * w + x] - from[mirror(y + k, h) * w + x];
#pragma endscop
}

static void reflected(float *to, const float *from, int w, int h, int reach) {
#pragma scop
  for (int x = 0; x < w; x++)
    for (int y = 0; y < h; y++)
      for (int k = -reach; k <= reach; k++) to[y * w + x] += from[y * w + reflect(w, x + k)] / 8;
#pragma endscop
}

static void wrapped(float *to, const float *from, int w, int h, int shift) {
#pragma scop
  for (int x = 0; x < w; x++)
    for (int y = 0; y < h; y++) {
      int u = x + shift;
      while (u < 0) u += w;
      while (u >= w) u -= w;
      to[y * w + u] = from[y * w + x] + u;
    }
#pragma endscop
}

static void displaced(float *to, const float *from, int w, int h) {
#pragma scop
  for (int x = 0; x < w; x++)
    for (int y = 0; y < h; y++) to[y * w + x] = from[y * w + mirror(x + (int)from[x] % 50, w)];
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
  for (volatile int reach = 0; reach < 12; reach += 5) {
    SHOW(mirrored(a, b, w, h, reach));
    SHOW(reflected(b, a, w, h, reach));
    SHOW(wrapped(a, b, w, h, reach - 6));
  }
  SHOW(wrapped(a, b, w, h, 200));
  SHOW(displaced(a, b, w, h));
  SHOW(displaced(a + 2, a, w, h));
  return 0;
}
