// options: --scheduler pluto --thread-work 0
// options: --thread-work 0
// sizes: 0 1 2 3 9 70
// expect: preserved
// optimized-in: down_columns
// optimized-in: up_columns
// optimized-in: along_rows
// optimized-in: by_pointer
// optimized-in: every_so_often
// report-has: a step is positive
// Counters whose step or start is a multiple of a size. The steps that are not positive, and the
// counter that is a value too, must give what the loops as written give.
#include <stdio.h>
#include <stdlib.h>

static void down_columns(float *to, const float *from, int w, int h) {
#pragma scop
  for (int x = 0; x < w; x++)
    for (long at = x + w; at < (long)w * h; at += w) to[at] = from[at] + to[at - w] / 2;
#pragma endscop
}

static void up_columns(float *image, int pitch, int w, int h) {
  const int span = h * pitch;
#pragma scop
  for (int x = 0; x < w; x++)
    for (int at = span - 2 * pitch; at >= 0; at -= pitch) image[at + x] += image[at + pitch + x] / 2;
#pragma endscop
}

static void along_rows(float *to, const float *from, size_t w, size_t h) {
#pragma scop
  for (size_t y = 1; y < h; y++)
    for (size_t at = y * w; at < y * w + w; at++) to[at] = from[at] - to[at - w] / 4;
#pragma endscop
}

static void by_pointer(float *image, int w, int h) {
#pragma scop
  for (int x = 0; x < w; x++)
    for (float *at = image + x; at < image + (h - 1) * w; at += w) at[w] += *at / 2;
#pragma endscop
}

static void every_so_often(float *to, const float *from, int first, int end, int step) {
#pragma scop
  for (int at = first; at < end && at >= 0; at += step) to[at] = from[at] + 1;
  for (int at = first; at <= end && step > 0; at += step) to[at] *= 0.5f;
#pragma endscop
}

static int as_a_value(float *to, int w, int h) {
  int at = -1;
#pragma scop
  for (int x = 0; x < w; x++)
    for (at = x; at < w * h; at += w) to[at] = at;
#pragma endscop
  return at;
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
  SHOW(down_columns(a, b, w, h));
  SHOW(down_columns(a + 1, a, w, h));
  SHOW(up_columns(a, w + 3, w, h));
  SHOW(up_columns(a, w / 2 + 1, w, h));
  SHOW(along_rows(b, a, w, h));
  SHOW(by_pointer(b + 80, w, h));
  for (volatile int step = -7; step < 30; step += 4) SHOW(every_so_often(a, b, 20, w * h, step));
  SHOW(printf("%d\n", as_a_value(a, w, h)));
  return 0;
}
