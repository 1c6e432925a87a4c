// options: --scheduler pluto --thread-work 0
// sizes: 0 1 2 70
// expect: optimized
// output-count: 4 #pragma omp ordered
// output-has: j++) { $ = (int)((unsigned int)$ + (unsigned int)A[i][j]);
// report-lacks: reassociated
// Exact totals run in any order. In another order than the text's, the signed sum would overflow.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#define MAX(a, b) ((a) > (b) ? (a) : (b))
static int A[70][70], B[70][70];

static int by_columns(int n) {
  int sum = 0;
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) sum = sum + A[i][j];
#pragma endscop
  return sum;
}

static void statistics(int n, long *restrict out) {
  int least = INT_MAX, count = 0;
  unsigned short product = 1;
#pragma scop
  out[0] = out[1] = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      out[0] = MAX(out[0], B[i][j]);
      out[1] ^= B[i][j];
      if (B[i][j] < least) least = B[i][j];
      if (B[i][j] % 3 == 0) count++;
      product *= (B[i][j] & 0x7ffe) + 1;
    }
#pragma endscop
  out[2] = least, out[3] = count, out[4] = product;
}

static unsigned one_loop(int n, const unsigned char *bytes) {
  unsigned sum = 7;
#pragma scop
  for (int i = n - 1; i >= 0; i--) sum -= bytes[i] * (unsigned)i;
#pragma endscop
  return sum;
}

static void each_step(int n, int *restrict changes) {
#pragma scop
  for (int t = 0; t < 3; t++) {
    int changed = 0;
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        B[i][j] = B[i][j] / 2 + (t ? changes[t - 1] : 0);
        changed += B[i][j] & 1;
      }
    changes[t] = changed;
  }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]), changes[3];
  long out[5];
  for (int i = 0; i < 70; i++)
    for (int j = 0; j < 70; j++) {
      A[i][j] = (i % 2 ? -1000000000 : 1000000000) + i * j;
      B[i][j] = (i * 7919 + j * 104729) % 100003 - 50000;
    }
  statistics(n, out);
  each_step(n, changes);
  printf("%d %u %d\n", by_columns(n), one_loop(4 * n * n, (unsigned char *)B), changes[2]);
  printf("%ld %ld %ld %ld %ld\n", out[0], out[1], out[2], out[3], out[4]);
  return 0;
}
