// options: --at-any-size
// beside: probe.h
// optimized-in: wraps
// optimized-in: shortens
// report-has: `plain` is contracted
// Where a bound wraps or a size is overwritten, the loops read what an earlier call has left.
#include "probe.h"
enum { N = 400 };

KERNEL void wraps(unsigned char start, unsigned char count, const float *in, float *out) {
  static float kept[N][N];
  for (int y = 0; y < N; y++)
    for (int x = 0; x < (unsigned char)(start + count); x++) kept[y][x] = in[y * N + x] * 2;
  for (int y = 1; y < N; y++)
    for (int x = 0; x < start + count; x++) out[y * N + x] = kept[y][x] + kept[y - 1][x];
}
KERNEL void shortens(const int *width, const int *in, int *out) {
  static int kept[N][N];
  for (int y = 0; y < N; y++)
    for (int x = 0; x < *width; x++) kept[y][x] = (in[y * N + x] & 127) + 200;
  for (int y = 1; y < N; y++)
    for (int x = 0; x < *width; x++) out[y * N + x] = (kept[y][x] + kept[y - 1][x]) / 2;
}
KERNEL void ordinary(int width, int stride, const float *in, float *out) {
  static float plain[N][N];
  for (int y = 0; y < N; y++)
    for (int x = 0; x < width; x++) plain[y][x] = in[y * stride + x] * 2;
  for (int y = 1; y < N; y++)
    for (int x = 0; x < width; x++) out[y * stride + x] = plain[y][x] + plain[y - 1][x];
}

int main(void) {
  float *in = noise(N * N), *out = noise(N * N);
  int *numbers = malloc(sizeof(int[N][N])), *results = calloc(N * N, sizeof(int)), width = N;
  volatile int start = 100;
  wraps(start, 150, in, out), wraps(2 * start, 100, in, out);
  printf("%x\n", hash(out, sizeof(float[N][N])));
  ordinary(4 * start, N, in, out), ordinary(start, 7, in, out);
  for (int i = 0; i < N * N; i++) numbers[i] = i * 7;
  shortens(&width, numbers, results);
  results[N] = 5;
  shortens(results + N, numbers, results);
  printf("%x %x\n", hash(out, sizeof(float[N][N])), hash(results, sizeof(int[N][N])));
}
