/* One second-order recursive filter on each of many channels. */
#include "harness.h"

KERNEL kernel(int channels, int length, const float *in, float *out) {
#pragma scop
  for (int c = 0; c < channels; c++) {
    float first = 0, second = 0;
    for (int t = 0; t < length; t++) {
      float x = in[c * length + t], y = 0.2f * x + first;
      first = 0.4f * x + 0.37f * y + second;
      second = 0.2f * x - 0.19f * y;
      out[c * length + t] = y;
    }
  }
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = SIZE(500);
  FILLED(float, in, n * n * 60, 1);
  FILLED(float, out, n * n * 60, 1);
  MEASURE(kernel(n, 60 * n, in, out), out);
  return 0;
}
