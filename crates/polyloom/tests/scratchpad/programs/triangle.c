/* One array as both operands, and a triangle of results. */
#include "../harness.h"

void kernel(int n, float A[restrict n][n], float C[restrict n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++) C[i][j] += A[i][k] * A[j][k];
}

void run(int n) { kernel(n, (void *)floats(n * n), (void *)floats(n * n)); }
