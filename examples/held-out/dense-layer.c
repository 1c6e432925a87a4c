/* A batch through one dense layer, with bias and rectifier. */
#include "harness.h"

KERNEL kernel(int n, const float *in, const float *weight, const float *bias, float *out) {
#pragma scop
  for (int s = 0; s < n; s++)
    for (int o = 0; o < n; o++) {
      float sum = bias[o];
      for (int i = 0; i < n; i++)
        sum += in[s * n + i] * weight[o * n + i];
      out[s * n + o] = sum > 0 ? sum : 0;
    }
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = SIZE(700);
  FILLED(float, in, n * n, 1);
  FILLED(float, weight, n * n, 1);
  FILLED(float, bias, n, -300);
  FILLED(float, out, n * n, 1);
  MEASURE(kernel(n, in, weight, bias, out), out);
  return 0;
}
