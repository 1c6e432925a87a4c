/* Prints GAIN, which reaches a rewritten loop only if the preprocessor is given its definition. */
#include <stdio.h>
#ifndef GAIN
#define GAIN 1
#endif
static float a[600][600], b[600][600];
int main(void) {
  for (int x = 0; x < 600; x++)
    for (int y = 0; y < 600; y++) b[y][x] = a[y][x] + GAIN;
  printf("%g\n", b[1][1]);
}
