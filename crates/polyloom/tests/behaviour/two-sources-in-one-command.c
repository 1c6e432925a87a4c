// One command compiles and links two sources.
// beside: gain.h total.c
// through: cc
// prints: 14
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
