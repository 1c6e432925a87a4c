// sizes: 0 1 70
// expect: optimized optimized refused refused
// report-has: the choice of this `_Generic` among such types
// Each selects by the types of the source, though the new loops have wider counters.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define ABS(x) _Generic((x), float: fabsf, double: fabs, default: abs)(x)
#define WEIGHT(x) _Generic((x), int: 1, long long: 20, const float *: 3, float *: 4, default: 5)
#define MAX_OF(x) _Generic(x, unsigned char: 255, short: most)

enum one { ONE };
enum other { OTHER };
static int most = 32767;
static float a[70][70];
static unsigned char pixels[70][70];

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  enum one tag = ONE;
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i][j] = ABS(i - 9.5f) * ABS(j - 9) + WEIGHT(i) + WEIGHT(a[i]);
#pragma endscop
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      _Generic(i, int: _Generic(1.0, double: pixels), default: a)[i][j] = MAX_OF(pixels[i][j]) - i;
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++) a[i][0] += _Generic(tag, enum other: 1, default: 2);
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++) a[i][1] += _Generic((char)i, signed char: 1, default: 2);
#pragma endscop
  double sum = 0;
  for (int i = 0; i < 70 * 70; i++) sum += a[i / 70][i % 70] * (i % 11) + pixels[i / 70][i % 70];
  printf("%a\n", sum);
}
