// options: --vectorize always --serial
// sizes: 0 1 9 45 200
// output-has: PL_VECTOR_BYTES
// Loops that all lanes run for a while. The iteration in which the first lane leaves is run again.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) void

KERNEL tested_first(int n, const float *in, int *out) {
  for (int i = 0; i < n; i++) {
    float z = 0;
    int steps = 0;
    while (steps < 40 && z < 50) z = z * 1.25f + in[i], steps++;
    out[i] = steps + (int)z;
  }
}

KERNEL updated_first(int n, const float *in, int *out) {
  for (int i = 0; i < n; i++) {
    float z = in[i] + 2;
    int steps;
    for (steps = 1; steps < 30; steps++) {
      float change = (z * z - in[i]) / (2 * z);
      z -= change;
      if (fabsf(change) < 1e-3f) {
        z += 5;
        break;
      }
      z += 1e-4f;
    }
    out[i] = steps * 1000 + (int)(z * 64);
  }
}

KERNEL tested_last(int n, const float *in, int *out) {
  for (int i = 0; i < n; i++) {
    int left = (int)(in[i] * 300) + 100, digits = 0;
    do digits += left & 3;
    while (left >>= 2);
    out[i] = digits;
  }
}

// Its store comes before its exit, and must not be repeated.
KERNEL stores_first(int n, const float *in, int *out) {
  for (int i = 0; i < n; i++) {
    float z = in[i] + 1;
    for (int k = 0; k < 20; k++) {
      out[i] += k;
      if ((z *= 2) > 100) break;
    }
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0, *out = calloc(n + 1, sizeof *out);
  float *in = calloc(n + 1, sizeof *in);
  for (int i = 0; i < n; i++) in[i] = i * 37 % 101 / 16.0f;
  void (*const kernels[])(int, const float *, int *) = {tested_first, updated_first, tested_last, stores_first};
  for (int k = 0; k < 4; k++) {
    unsigned hash = 0;
    kernels[k](n, in, out);
    for (int i = 0; i <= n; i++) hash = hash * 31 + out[i];
    printf("%x\n", hash);
  }
  free(in), free(out);
}
