// flags: -ftrapv
// options: --scheduler pluto --serial
// expect: preserved
// optimized-in: compared
// optimized-in: scaled
// optimized-in: clamped
// optimized-in: wrapped
// optimized-in: divided
// What is computed before the loops neither traps nor raises a flag, and a NaN bounds nothing.
#define _GNU_SOURCE
#include <fenv.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

static float a[64][64], b[9000];
static int mask[64], numbers[900];
#define SQUARE for (int j = 0; j < n; j++) for (int i = 0; i < n; i++)

__attribute__((noinline)) void compared(int n, float beta) {
  SQUARE if (beta > 0) a[i][j] *= beta; else a[i][j] = 1;
}

__attribute__((noinline)) void scaled(int n, float d, const float *in, float *out) {
  SQUARE if (mask[i]) out[i * n + j] = in[(int)(j / d)];
}

__attribute__((noinline)) void clamped(int n, float s, float most, const float *in, float *out) {
  SQUARE {
    float u = (i + j) * s;
    u = u > most ? 5 : u;
    out[i * 64 + j] = in[(int)u] + 1;
  }
}

__attribute__((noinline)) void wrapped(int n, unsigned w, unsigned h, const int *in, int *out) {
  SQUARE out[i * n + j] = in[i * w * h + j];
}

__attribute__((noinline)) void divided(int n, long m, long d) {
  for (int j = 0; j < n; j++) for (long i = 0; i < (2 * m - 1) / d; i++) a[i][j] += 1;
}

int main(void) {
  volatile int none = 0;
  volatile unsigned all = -1;
  volatile long least = LONG_MIN;
  volatile float nan = NAN, tiny = 0x1p-126f;
  for (int i = 0; i < 9000; i++) b[i] = numbers[i / 10] = i * 7 % 23;
  feclearexcept(FE_ALL_EXCEPT);
  compared(none, nan);
  scaled(20, tiny, b, b + 900);
  wrapped(20, all, all, numbers, numbers + 400);
  divided(none, least, 3);
  printf("%d\n", fetestexcept(FE_ALL_EXCEPT));
  mask[3] = 1;
  compared(9, nan), scaled(20, 2, b, b + 900), divided(9, 20, 3);
  clamped(40, 30, nan, b, b + 64), clamped(40, 30, 60, b + 4000, b + 4064);
  for (int i = 0; i < 9000; i++) printf("%g %g %d\n", b[i], a[i % 64][i % 63], numbers[i / 10]);
}
