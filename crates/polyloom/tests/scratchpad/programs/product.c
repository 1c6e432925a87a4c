/* A product with sizes as macros, and a scalar sum. */
#include "../harness.h"

#define N 256
float A[N][N], B[N][N], C[N][N];

void kernel(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < N; k++) sum += A[i][k] * B[k][j];
      C[i][j] = sum;
    }
}

void run(int n) { use_floats(A, N * N), use_floats(B, N * N), use_floats(C, N * N), kernel(); }
