/* Two filters in a row, with a temporary between them. */
#include "../harness.h"

static int16_t smooth[20000];

void kernel(int n, const int16_t *restrict x, int16_t *restrict y) {
  for (int i = 2; i < n; i++) smooth[i] = (x[i - 2] + x[i - 1] + x[i]) >> 2;
  for (int i = 3; i < n; i++) y[i] = smooth[i] - smooth[i - 1];
}

void run(int n) { kernel(n, bytes(2 * n), bytes(2 * n)); }
