// options: --scheduler original --thread-work 0
// flags: -O3 -fno-sanitize=all
// sizes: 0 3 64
// expect: optimized
// output-count: 1 PL_INDEPENDENT_WITH_GAPS for
// output-count: 1 PL_IVDEP for
// Told that a loop is independent, compilers join its strided stores, and so move the first past a
// read. gcc does that where it cannot tell whether rows p and q are one, and clang always.
#include <stdio.h>
#include <stdlib.h>

static int a[8][2][128], b[8][64], c[8][128];

void may_meet(int n, int p, int q) {
#pragma scop
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < n; j++) a[i][p][2 * j] = b[i][j], a[i][p][2 * j + 1] = a[i][q][2 * j] + 1;
#pragma endscop
}

void read_back(int n, int x[restrict 8][128], int y[restrict 8][64]) {
#pragma scop
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < n; j++) x[i][2 * j] = y[i][j], y[i][j] = 5, x[i][2 * j + 1] = x[i][2 * j];
#pragma endscop
}

void read_first(int n, int p) {
#pragma scop
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < n; j++) a[i][p][2 * j] = a[i][p][2 * j] + a[i][p][2 * j + 1];
#pragma endscop
}

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]);
  unsigned hash = 0;
  for (int i = 0; i < 8 * 64; i++) b[i / 64][i % 64] = i * 37 % 251;
  may_meet(n, n % 2, argc - 2);
  read_back(n, c, b);
  read_first(n, 1 - n % 2);
  for (int i = 0; i < 8 * 256; i++) hash = hash * 31 + a[i / 256][i / 128 % 2][i % 128] + c[i / 256][i % 128];
  printf("%u\n", hash);
  return 0;
}
