// options: --scheduler pluto --target avx512 --thread-work 0
// sizes: 0 1 9 21 59
// expect: optimized
// output-count: 3 polyloom: register-blocked
// output-has: = c[8 * i + $][$ - 1]
// output-lacks: = e[8 * i + $][$ - 1]
// A vector that an edge cuts repeats a column in its spare lanes, so that those divide by no zero and
// do not overflow. Where the statement computes with the column's number, the columns run one by one.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static int a[64][64], b[64][64], c[64][64], d[64][64], e[64][64];

static void quotients(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 3; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] / b[k][j];
#pragma endscop
}

static void large_terms(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) d[i][j] += a[i][k] * b[k][j];
#pragma endscop
}

static void numbered(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) e[i][j] += a[i][k] * b[k][j] / 64 / (n - j);
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      a[i][j] = INT_MAX / (n + 1) / 2 - 9 * i - j;
      b[i][j] = 3 - (i * j % 7 == 2);
      d[i][j] = INT_MIN + i;
    }
  quotients(n);
  large_terms(n);
  numbered(n);
  unsigned hash = 0;
  for (int i = 0; i < 64; i++)
    for (int j = 0; j < 64; j++) hash = ((hash * 31 + c[i][j]) * 31 + d[i][j]) * 31 + e[i][j];
  printf("%u\n", hash);
}
