/* A filter that is called with the stride and the taps of its plan, and with others. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void filter(int n, int step, int taps, float *out, const float *in, const float *weights) {
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < taps; k++) sum += weights[k] * in[(i + k) * step];
    out[i] = sum;
  }
}

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]);
  float *in = malloc(3 * (n + 6) * sizeof *in), *out = calloc(n + 1, sizeof *out);
  for (int i = 0; i < 3 * (n + 6); i++) in[i] = i % 13;
  for (int step = 0; step < 3; step++)
    for (int taps = 3; taps < 6; taps++) {
      filter(n, step, taps, out, in, in + 2);
      printf("%a %a\n", out[0], out[n / 2]);
    }
  return 0;
}
