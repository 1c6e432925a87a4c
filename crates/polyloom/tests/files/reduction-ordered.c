// options: --scheduler pluto --thread-work 0
// sizes: 0 1 70
// output-lacks: #pragma omp ordered
// Accumulations whose order shows: rounded, narrowed, read on the way, or with a place kept.
#include <stdio.h>
#include <stdlib.h>
static int A[70][70], running[70][70];

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]), truncated = 0, sum = 0, best = -1, place = -1, mixed = 0;
  signed char narrow = 0;
  float rounded = 0;
  for (int i = 0; i < 70; i++)
    for (int j = 0; j < 70; j++) A[i][j] = (i * 7919 + j * 104729) % 1009 - 300;
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      rounded += A[i][j] / 7.0f;
      truncated += A[i][j] * 0.3;
      narrow = A[i][j] > narrow ? A[i][j] : narrow;
      sum += A[i][j];
      running[i][j] = sum;
      if (A[i][j] > best) best = A[i][j], place = i * n + j;
      mixed += A[i][j];
      mixed ^= i;
    }
#pragma endscop
  printf("%a %d %d %d %d %d\n", rounded, truncated, narrow, running[n / 2][n / 3], place, mixed);
  return 0;
}
