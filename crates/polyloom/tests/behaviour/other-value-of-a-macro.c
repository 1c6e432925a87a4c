// A macro from a header has another value when the output is built.
// beside: gain.h total.c
// optimize-flags: -DGAIN=3
// build-flags: -DGAIN=5
// may-stop: yes
// optimized-in: kernel
// prints: 35
#include <stdio.h>
#include "gain.h"

enum { N = 200 };
static float a[N][N], b[N][N];

void kernel(void) {
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) b[i][j] = GAIN * a[i][j];
}

int main(void) {
  for (int i = 0; i < N; i++) a[i][i] = i;
  kernel();
  printf("%g\n", total(N, b[7]));
}
