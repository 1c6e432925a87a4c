/* A product whose rows are scaled first. */
#include "../harness.h"

void kernel(int n, float A[restrict n][n], float B[restrict n][n], float C[restrict n][n]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) C[i][j] *= 0.5f;
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) C[i][j] += A[k][i] * B[k][j];
  }
}

void run(int n) { kernel(n, (void *)floats(n * n), (void *)floats(n * n), (void *)floats(n * n)); }
