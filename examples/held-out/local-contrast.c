/* Each pixel less its local mean, over the local variance. */
#include "harness.h"

KERNEL kernel(int n, const float *in, float *out) {
  float *sum = malloc(sizeof(float) * n * n), *squares = malloc(sizeof(float) * n * n);
#pragma scop
  for (int y = 0; y < n; y++)
    for (int x = 1; x < n - 1; x++) {
      sum[y * n + x] = in[y * n + x - 1] + in[y * n + x] + in[y * n + x + 1];
      squares[y * n + x] = in[y * n + x - 1] * in[y * n + x - 1] + in[y * n + x] * in[y * n + x] +
                           in[y * n + x + 1] * in[y * n + x + 1];
    }
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      float mean = (sum[(y - 1) * n + x] + sum[y * n + x] + sum[(y + 1) * n + x]) / 9;
      float power = (squares[(y - 1) * n + x] + squares[y * n + x] + squares[(y + 1) * n + x]) / 9;
      out[y * n + x] = (in[y * n + x] - mean) / (power - mean * mean + 0.01f);
    }
#pragma endscop
  free(sum);
  free(squares);
}

int main(int argc, char **argv) {
  const int n = SIZE(4000);
  FILLED(float, in, n * n, 1);
  FILLED(float, out, n * n, 1);
  MEASURE(kernel(n, in, out), out);
  return 0;
}
