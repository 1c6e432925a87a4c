// options: --vectorize always --serial
// sizes: 0 1 7 8 9 45 200
// output-count: 1 for (;;)
// The last gang repeats iterations only where they read nothing that the loop writes.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) void

KERNEL apart(int n, const float *in, float *out) {
  for (int i = 2; i < n; i++) out[i] = sqrtf(in[i] * in[i] + in[i - 1]) / 3;
}

KERNEL in_place(int n, const float *in, float *out) {
  for (int i = 0; i < n; i++) out[i] = sqrtf(in[i] * in[i] + out[i]) / 3;
}

static float old(const float *all, int at) { return all[at] < 1 ? 1 : all[at]; }

KERNEL through_a_helper(int n, const float *in, float *out) {
  for (int i = 0; i < n; i++) out[i] = sqrtf(in[i] * in[i] + old(out, i)) / 3;
}

// Each element is held in a variable, and stored once.
KERNEL bounced(int n, const float *in, float *out) {
  for (int i = 0; i < n; i++) {
    out[i] += in[i] * 2;
    if (out[i] > 9) out[i] = sqrtf(out[i]) - 1;
    else if (in[i] < 1) out[i] *= 3;
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  float *in = calloc(n + 1, sizeof *in), *out = calloc(n + 1, sizeof *out);
  for (int i = 0; i < n; i++) in[i] = i * 37 % 101 / 16.0f;
  void (*const kernels[])(int, const float *, float *) = {apart, in_place, through_a_helper, bounced};
  for (int k = 0; k < 4; k++) {
    double total = 0;
    kernels[k](n, in, out);
    for (int i = 0; i <= n; i++) total = total * 0.99 + out[i];
    printf("%a\n", total);
  }
  free(in), free(out);
}
