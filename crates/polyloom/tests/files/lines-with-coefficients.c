// options: --scheduler pluto --thread-work 0
// sizes: 0 1 2 40
// expect: preserved
// optimized-in: columns
// optimized-in: by_bytes
// report-has: threaded
// A routine for one line that computes its coefficients, and reads mirrored elements that data counts.
// The other functions look alike, but their coefficients vary or their factors are overwritten.
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static long mirror(long count, long at) {
  for (;;)
    if (at < 0) at = -1 - at;
    else if (at >= count) at = 2 * count - 1 - at;
    else break;
  return at;
}

static void smooth(float *line, long count, long pitch, float sigma) {
  assert(count > 0 && pitch > 0);
  const float decay = expf(-1 / sigma);
  const long terms = (long)ceilf(logf(0.01f) / logf(decay));
  float weight = 1, sum = line[0];
  long at;
  for (long k = 1; k < terms; k++) weight *= decay, sum += weight * line[pitch * mirror(count, -k)];
  line[0] = sum;
  for (at = pitch; at < count * pitch; at += pitch) line[at] += decay * line[at - pitch];
  line[at - pitch] /= 2;
}

static void columns(float *image, int w, int h, float sigma) {
#pragma scop
  for (int x = 0; x < w; x++) smooth(image + x, h, w, sigma);
#pragma endscop
}

static void varying(float *image, int w, int h, float sigma) {
#pragma scop
  for (int y = 0; y < h; y++) {
    float gain = sqrtf(sigma);
    image[y * w] += gain;
    gain = logf(gain);
    const float fade = expf(-y / sigma);
    for (int x = 0; x < w; x++) image[y * w + x] *= gain * fade;
  }
#pragma endscop
}

static void overwritten(float *image, const float *other, int w, int h) {
#pragma scop
  for (int s = 0; s < 2; s++)
    for (int y = 0; y < h; y++)
      for (int k = 0; k < w; k++) {
        float *row = image + (s * (h + 1) + y) * w;
        const float e = image[(s * (h + 1) + y) * w + k];
        for (int x = 0; x < w; x++) row[x] -= e * other[k * w + x];
      }
#pragma endscop
}

static void by_bytes(float *to, const float *from, int w, int h, long pitch) {
#pragma scop
  for (int y = 0; y < h; y++, to = (float *)((char *)to + pitch)) {
    const float *row = (const float *)(const void *)((const char *)from + y * pitch + sizeof *from);
    for (int x = 0; x < w; x++) to[x] += row[x];
  }
#pragma endscop
}

int main(int argc, char **argv) {
  const int w = argc > 1 ? atoi(argv[1]) : 9, h = w - w / 4;
  static float a[3000], b[3000];
  for (volatile int at = 0; at < 3000; at++) a[at] = at % 23, b[at] = at % 7 / 512.0f;
  columns(a, w, h, 3);
  errno = 0;
  varying(a, w, h, 5);
  overwritten(a, b, w, h);
  by_bytes(a, b, w, h, 4 * w + 8);
  by_bytes(a + 1500, b + 1500, w, h, -4L * w);
  printf("%d\n", errno);
  for (volatile int at = 0; at < 3000; at++) printf("%a\n", a[at]);
  return 0;
}
