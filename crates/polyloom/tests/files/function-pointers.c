// options: --thread-work 0 --at-any-size
// sizes: 0 1 9 37
// optimized-in: by_constant
// optimized-in: by_local
// optimized-in: by_table
// optimized-in: by_parameter
// optimized-in: by_argument
// report-has: `doubled` is contracted
// report-has: the call of `curve` may have side effects
// report-has: `*holder` may have side effects
// A call through a pointer is a call of the function that the pointer always leads to, or of those
// that a run-time test finds. Not so where the loops change the pointer, or may not follow it.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef float (*Curve)(float);

static float twice(float x) { return 2 * x; }
static float square(float x) { return x * x; }
static float edge(const float *image, int n, int y, int x) {
  if (y < 0) return 0;
  return image[y * n + x];
}

static const Curve fixed = &square;
static const Curve table[] = {twice, square, fabsf};

static void by_constant(int n, const float *in, float *out, Curve unused) {
  float (*fetch)(const float *, int, int, int) = edge;
  (void)unused;
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) out[y * n + x] = (*fixed)(fetch(in, n, y - 1, x)) + table[0](x);
}

static void by_local(int n, const float *in, float *out, Curve unused) {
  (void)unused;
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) {
      Curve first = twice, second = first;
      out[y * n + x] = second(in[y * n + x]);
    }
}

static void by_table(int n, const float *in, float *out, Curve unused) {
  int kind = n % 3;
  (void)unused;
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) {
      float value = table[kind](-in[y * n + x]);
      out[y * n + x] = table[y % 2](value);
    }
}

static void by_parameter(int n, const float *in, float *out, Curve curve) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) out[y * n + x] = curve(in[y * n + x]);
}

static void map(int n, const float *in, float *out, Curve curve) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = curve(in[y * n + x]);
}

static void by_argument(int n, const float *in, float *out, Curve unused) {
  float *doubled = malloc(sizeof(float) * n * n + 1);
  (void)unused;
  map(n, in, doubled, twice);
  map(n, doubled, out, fixed);
  free(doubled);
}

static void changing(int n, const float *in, float *out, Curve other) {
  Curve curve = twice;
  for (int i = 0; i < n * n; i++) {
    out[i] = curve(in[i]);
    if (i == 3) curve = other;
  }
}

static void optional(int n, const float *in, float *out, Curve curve) {
  Curve *holder = n > 9 ? &curve : NULL;
  for (int i = 0; i < n * n; i++) out[i] = holder ? (*holder)(in[i]) : 1;
}

static void set_later(int n, const float *in, float *out, Curve other) {
  Curve curve = twice;
  if (n > 1) curve = other;
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) out[y * n + x] = curve(in[y * n + x]);
}

int main(int argc, char **argv) {
  void (*kernels[])(int, const float *, float *, Curve) = {
      by_constant, by_local, by_table, by_parameter, by_argument, changing, optional, set_later};
  Curve curves[] = {twice, square, floorf};
  int n = argc > 1 ? atoi(argv[1]) : 37, k = 0;
  static float memory[3200];
again:
  for (int i = 0; i < 3200; i++) memory[i] = 90.5f - i * 7 % 89;
  kernels[k / 3](n, memory, memory + 1600, curves[k % 3]);
  for (int i = 0; i < 3200; i++) printf("%a ", memory[i]);
  if (++k < 8 * 3) goto again;
}
