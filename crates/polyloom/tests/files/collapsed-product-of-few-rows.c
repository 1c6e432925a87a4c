// options: --serial --target avx2
// sizes: 0 1 7 37
// report-has: register-blocked
// report-has: without which the original is as fast
// The plan knows only the product of `seqs` and `len`. The original is priced with as many rows, so small
// calls keep it.
#include <stdio.h>
#include <stdlib.h>

static void layer(float *out, const float *in, const float *weight, int seqs, int len, int n) {
#pragma scop
  for (int s = 0; s < seqs; s++)
    for (int p = 0; p < len; p++)
      for (int u = 0; u < n; u++)
        for (int k = 0; k < n; k++) out[s * len * n + p * n + k] += weight[u * n + k] * in[(s * len + p) * n + u];
#pragma endscop
}

int main(int argc, char **argv) {
  static float out[3 * 37 * 37], in[3 * 37 * 37];
  int n = argc > 1 ? atoi(argv[1]) : 0;
  double total = 0;
  for (int i = 0; i < 3 * n * n; i++) in[i] = i * 7 % 11 / 8.0f;
  layer(out, in, in, 3, n, n);
  for (int i = 0; i < 3 * n * n; i++) total += out[i] * (i % 5);
  printf("%a\n", total);
}
