// options: --scheduler pluto --thread-work 0
// options: --thread-work 0
// sizes: 0 1 2 3 9 70
// expect: preserved
// optimized-in: collapsing
// optimized-in: skipping
// optimized-in: neighbours
// report-lacks: `north`
// optimized-in: to_the_end_of_each_row
// optimized-in: chessboard
// optimized-in: repeated
// optimized-in: optional
// optimized-in: pixels
// optimized-in: flagged
// Pointers that walk, offsets that collapse at a border, a source that is the result from the second
// pass on, a pointer that may be null, whole pixels behind a pointer, and a flag read through a cast.
#include <stdio.h>
#include <stdlib.h>

static void collapsing(float *image, const float *noise, int w, int h) {
  float *here = image;
  int up, down, left;
#pragma scop
  for (int y = 0; y < h; y++) {
    up = y > 0 ? -w : 0;
    down = y < h - 1 ? w : 0;
    for (int x = 0; x < w; x++, here++, noise++) {
      left = x > 0 ? -1 : 0;
      *here = (here[up] + here[down] + here[left] + *noise) / 4;
    }
  }
#pragma endscop
}

static void skipping(float *to, const float *from, int w, int h) {
#pragma scop
  for (int y = 0; y < h; y++) {
    for (int x = 0; x < w; x++, to++, from = from + 2) {
      if (x == y || *from > 5) continue;
      *to += *from;
    }
    to = &to[1];
    for (int x = 0; x < w; x++, from--) {
      if (x == y) continue;
      to[-x - 1] -= *from;
    }
  }
#pragma endscop
}

static void neighbours(float *grid, int w, int h) {
  float *const north = grid - w, *east = grid + 1;
#pragma scop
  for (int x = 0; x < w - 1; x++)
    for (int y = 1; y < h; y++) grid[y * w + x] = (north[y * w + x] + east[y * w + x]) / 2;
#pragma endscop
}

static void to_the_end_of_each_row(float *to, const float *from, int w, int h) {
#pragma scop
  for (int y = 0; y < h; y++) {
    const float *end = from + 2 * w;
    for (; from < end; from += 2) *to++ += from[0] - from[1];
    to += 2;
  }
#pragma endscop
}

static void to_one_end(float *restrict to, const float *restrict from, int w, int h) {
  const float *end = from + w;
#pragma scop
  for (int y = 0; y < h; y++) {
    for (; from < end; from++) *to++ += *from;
    from -= 1;
  }
#pragma endscop
}

static void walking_copy(float *grid, int w, int h) {
  float *row = grid;
#pragma scop
  for (int x = 0; x < w; x++)
    for (int y = 1; y < h; y++) grid[y * w + x] += grid[(y - 1) * w + x] / 2;
  for (int y = 0; y < h; y++, row += w)
    for (int x = 0; x < w; x++) row[x] /= 2;
#pragma endscop
}

static void copy_that_walks_on(float *grid, int w, int h) {
  float *row = grid;
  for (volatile int turn = 0; turn < 2; turn++) {
#pragma scop
    for (int y = 0; y < h; y++, row += w)
      for (int x = 0; x < w; x++) row[x] += grid[x] / 2;
#pragma endscop
  }
}

static void chessboard(float *image, int w, int h, int colour) {
#pragma scop
  for (int x = 1; x < w; x++)
    for (int y = 1; y < h; y++)
      if (((x ^ y ^ colour) & 1) == 0 || ((x & 1) ^ (y & 1)) > 1)
        image[y * w + x] += (image[y * w + x - 1] - image[(y - 1) * w + x]) / 2;
#pragma endscop
}

static void repeated(float *to, const float *from, int w, int h, int passes) {
#pragma scop
  for (int pass = 0; pass < passes; pass++) {
    for (int x = 0; x < w; x++)
      for (int y = 1; y < h; y++) to[y * w + x] = (from[y * w + x] + from[(y - 1) * w + x]) / 2;
    from = to;
  }
#pragma endscop
}

static void optional(float *to, const float *offsets, int w, int h) {
#pragma scop
  for (int x = 0; x < w; x++)
    for (int y = 0; y < h; y++) to[y * w + x] += offsets != NULL ? offsets[x] : 1;
#pragma endscop
}

static void pixels(float (*image)[2], int w, int h, unsigned pattern) {
#pragma scop
  for (int x = 0; x < w; x++)
    for (int y = 1; y < h; y++) {
      float (*at)[2] = image + y * w + x;
      at[0][pattern >> x % 4 & 1] += at[-w][1] / 2;
    }
#pragma endscop
}

static void flagged(float *to, float *from, int w, int h) {
#pragma scop
  for (int x = 0; x < w; x++)
    for (int y = 0; y < h; y++) {
      from[2 * (y * w + x) + 1] = x + y / 3.0f;
      if (*(unsigned char *)(void *)&from[2 * (y * w + x) + 1] & 1) to[y * w + x] += from[2 * (y * w + x)];
    }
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
  SHOW(collapsing(a, b, w, h));
  SHOW(collapsing(a, a + 1, w, h));
  SHOW(skipping(a + 80, b + 80, w, h));
  SHOW(neighbours(b + 80, w, h));
  SHOW(to_the_end_of_each_row(a, b, w, h));
  SHOW(to_one_end(a, b + 1, w, h));
  SHOW(walking_copy(a, w, h));
  SHOW(copy_that_walks_on(a, w, h));
  SHOW(chessboard(a, w, h, 0));
  SHOW(chessboard(a, w, h, -3));
  for (volatile int passes = 0; passes < 4; passes++) {
    SHOW(repeated(b, a, w, h, passes));
    SHOW(repeated(a, a, w, h, passes));
  }
  SHOW(optional(a, NULL, w, h));
  SHOW(optional(a, b, w, h));
  SHOW(optional(a, a + 3, w, h));
  SHOW(pixels((float (*)[2])b, w, h, 6));
  SHOW(flagged(a, b, w, h));
  return 0;
}
