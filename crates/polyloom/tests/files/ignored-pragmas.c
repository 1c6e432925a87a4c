// sizes: 0 1 70
// expect: optimized refused refused
// report-has: `#pragma pack` stands among the loops
// A pragma that neither gcc nor clang knows keeps no loop from moving. One that they know does.
#include <stdio.h>
#include <stdlib.h>

static float a[70][70];

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
#pragma scop
  for (int c = 0; c < n; c++)
#pragma review checked
    for (int r = 0; r < n; r++) {
      _Pragma("HLS pipeline(a)") a[r][c] = a[r][c] * 0.75f + r;
    }
#pragma endscop
#pragma scop
  for (int r = 0; r < n; r++) {
#pragma pack(1)
    a[r][1]++;
  }
#pragma endscop
#pragma scop
  for (int r = 0; r < n; r++) {
#pragma STDC FP_CONTRACT OFF
    a[r][2] += 2;
  }
#pragma endscop
  double sum = sizeof(struct { char c; int i; });
  for (int i = 0; i < 70 * 70; i++) sum += a[i / 70][i % 70] * (i % 11);
  printf("%a\n", sum);
}
