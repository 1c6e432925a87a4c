// beside: statement.inc nest.inc definition.inc
// options: --scheduler pluto
// sizes: 0 1 70
// expect: optimized optimized refused
// An `#include` among the loops is like a macro call, unless it brings directives too.
#include <stdio.h>
#include <stdlib.h>

#define SCALE 3
static int a[70][70];

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
#include "statement.inc"
#pragma endscop
#pragma scop
#include "nest.inc"
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++) {
#include "definition.inc"
  }
#pragma endscop
  unsigned sum = LATE + __LINE__;
  for (int i = 0; i < 70 * 70; i++) sum = sum * 31 + a[i / 70][i % 70];
  printf("%u\n", sum);
}
