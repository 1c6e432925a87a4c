// sizes: 0 1 70
// expect: optimized optimized refused refused refused
// report-has: `__LINE__` in a macro call over several lines
// report-has: this use of `__COUNTER__`
// report-has: a directive stands inside the arguments of a macro
// Compilers differ on `__LINE__` in such a call, which matters only where the loops compute with it.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#define PLUS_LINE(x, y) ((x) + (y) + __LINE__)
#define SUM(x, ...) ((x) __VA_OPT__(+(__VA_ARGS__)))

static int a[70][70];

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i][j] = SUM(i) + SUM(j, 2 * i);
#pragma endscop
#pragma scop
  for (int j = 1; j < n; j++) {
    assert(argc > 1
           && n != 5);
    for (int i = 0; i < n; i++) a[i][j] += a[i][j - 1] & 7;
  }
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++)
    a[i][0] += PLUS_LINE(i,
                         1);
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++) a[0][i] += __COUNTER__;
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++)
    a[1][i] += SUM(i,
#ifdef MORE
                   2 +
#endif
                   1);
#pragma endscop
  unsigned sum = __COUNTER__;
  for (int i = 0; i < 70 * 70; i++) sum = sum * 31 + a[i / 70][i % 70];
  printf("%u\n", sum);
}
