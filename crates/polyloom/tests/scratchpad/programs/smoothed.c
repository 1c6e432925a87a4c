/* A filter after a recurrence, which blocks cannot compute again. */
#include "../harness.h"

#define N 20000
float x[N], y[N];
static float smooth[N];

void kernel(void) {
  float state = 0;
  for (int i = 0; i < N; i++) smooth[i] = state = 0.5f * state + x[i];
  for (int i = 7; i < N; i++) {
    float sum = 0;
    for (int k = 0; k < 8; k++) sum += smooth[i - k];
    y[i] = sum;
  }
}

void run(int n) { use_floats(x, N), use_floats(y, N), kernel(); }
