// options: --scheduler rows --thread-work 0
// sizes: 0 1 2 53
// optimized-in: kernel
// report-has: each thread takes a strip of rows
// report-has: `squares` is contracted
// The result is cleared long before the stencil adds to it, and yet in the same strip.
#include <stdio.h>
#include <stdlib.h>

static void kernel(int n, const float *restrict in, float *restrict out) {
  float *squares = malloc(sizeof(float) * 4 * n * n);
  for (int i = 0; i < n * n; i++) out[i] = 0;
  for (int c = 0; c < 4; c++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) squares[(c * n + y) * n + x] = in[y * n + x] * (in[y * n + x] - c);
  for (int c = 0; c < 4; c++)
    for (int y = 1; y < n - 2; y++)
      for (int x = 0; x < n; x++)
        out[y * n + x] += squares[(c * n + y - 1) * n + x] - squares[(c * n + y + 2) * n + x];
  free(squares);
}

int main(int argc, char **argv) {
  static float in[53 * 53], out[53 * 53];
  for (int i = 0; i < 53 * 53; i++) in[i] = (float)(i * i % 29) / 3;
  kernel(argc > 1 ? atoi(argv[1]) : 53, in, out);
  for (int i = 0; i < 53 * 53; i++) printf("%g ", out[i]);
}
