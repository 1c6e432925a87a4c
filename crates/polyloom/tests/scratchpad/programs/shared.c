/* Loops that cannot have the scratchpad to themselves. */
#include "../harness.h"

void kernel(int n, const float *restrict x, float *restrict y) {
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < n; i++) y[i] = 2 * x[i];
}

void run(int n) { kernel(n, floats(n), floats(n)); }
