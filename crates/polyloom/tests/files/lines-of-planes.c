// options: --scheduler pluto --thread-work 0
// sizes: 0 1 3 40
// expect: preserved
// optimized-in: planes
// optimized-in: blocks
// optimized-in: sampled
// report-lacks: is not exact, since polyloom
// Callees in their callers' loops: a walk back from the end of a column, rows of a pointer to arrays,
// and a read whose position is data that a test bounds.
#include <stdio.h>
#include <stdlib.h>

static void backwards(float *line, long count, long pitch) {
  for (long at = count * pitch - 2 * pitch; at >= 0; at -= pitch) line[at] += line[at + pitch] / 2;
}

static void planes(float *image, int w, int h, int count) {
#pragma scop
  for (int p = 0; p < count; p++) {
    for (int x = 0; x < w; x++) backwards(image + x, h, w);
    image += (long)w * h;
  }
#pragma endscop
}

static void strip(float (*to)[4], const float *from, int count) {
  for (int b = 0; b < count; b++)
    for (int i = 0; i < 4; i++) to[b][i] = from[b + i];
}

static void blocks(float (*to)[4], const float *from, int w, int h) {
#pragma scop
  for (int y = 0; y < h; y++) strip(to + y * w, from + y * w, w);
#pragma endscop
}

static void sampled(float *to, const float *from, const int *offset, int w, int h) {
#pragma scop
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      for (int k = 0; k < 4; k++) {
        const int u = x + offset[2 * k], v = y + offset[2 * k + 1];
        if (u < 0 || u >= w || v < 0 || v >= h) continue;
        to[y * w + x] += from[v * w + u];
      }
#pragma endscop
}

int main(int argc, char **argv) {
  const int w = argc > 1 ? atoi(argv[1]) : 9, h = w - w / 4, offset[] = {0, 1, -2, 0, 90, 0, 1, -1};
  static float a[3 * 1600], b[1600][4];
  for (volatile int at = 0; at < 3 * 1600; at++) a[at] = at % 23;
  planes(a, w, h, 3);
  blocks(b, a, w, h);
  sampled(a + 1600, a, offset, w, h);
  sampled(a + 1, a, offset, w, h);
  for (volatile int at = 0; at < 3 * 1600; at++) printf("%a %a\n", a[at], b[at / 4][at % 4]);
  return 0;
}
