// options: --vectorize always --serial --target avx2
// sizes: 0 1 9 70
// output-lacks: __builtin_shufflevector
// The lanes share a tap, and read neighbouring pixels. If they shared a pixel, they would read the taps
// backwards, and most iterations would need a mask.
#include <stdio.h>
#include <stdlib.h>

static void filter(int n, int radius, const float *in, const float *taps, float *out) {
#pragma scop
  for (int x = 0; x < n; x++) {
    float sum = 0;
    for (int k = -radius; k <= radius; k++)
      if (x + k >= 0 && x + k < n) sum += taps[k + radius] * in[x + k];
    out[x] = sum;
  }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  float in[70], out[70], taps[70], total = 0;
  for (int i = 0; i < 70; i++) in[i] = i * 7 % 11 / 3.0f, taps[i] = 1.0f / (i + 1);
  filter(n, n / 8 + 1, in, taps, out);
  for (int i = 0; i < n; i++) total = total * 0.9f + out[i];
  printf("%a\n", total);
}
