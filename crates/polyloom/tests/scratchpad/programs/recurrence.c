/* A recurrence in place, whose blocks depend on each other. */
#include "../harness.h"

void kernel(int n, float *x) {
  for (int i = 1; i < n; i++) x[i] += 0.5f * x[i - 1];
}

void run(int n) { kernel(n, floats(n)); }
