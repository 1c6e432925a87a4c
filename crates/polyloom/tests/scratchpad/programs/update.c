/* C += A * B transposed, in flat arrays that may overlap. */
#include "../harness.h"

void kernel(int n, const float *A, const float *B, float *C) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) C[i * n + j] += A[i * n + k] * B[j * n + k];
}

void run(int n) { kernel(n, floats(n * n), floats(n * n), floats(n * n)); }
