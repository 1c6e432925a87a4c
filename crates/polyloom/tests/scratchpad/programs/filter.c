/* A filter with a table of taps, and a second region that shares the scratchpad. */
#include "../harness.h"

void kernel(int n, const float *restrict x, const float *restrict taps, float *restrict y) {
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < 32; k++) sum += taps[k] * x[i + k];
    y[i] = sum;
  }
}

void invert(int n, uint8_t *data) {
  for (int i = 0; i < n; i++) data[i] = ~data[i];
}

void run(int n) { kernel(n, floats(n + 31), floats(32), floats(n)), invert(n, bytes(n)); }
