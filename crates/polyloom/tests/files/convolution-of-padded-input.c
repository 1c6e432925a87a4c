// options: --scheduler pluto --thread-work 0
// sizes: 0 1 37
// expect: optimized
// report-has: short loops are written out
// report-lacks: borders leave the inner loop
// Every output channel reads the whole padded image, so the sum is not cut by which of its reads
// fall on the zeros of calloc.
#include <stdio.h>
#include <stdlib.h>

static void block(int ci, int co, int n, const float *in, const float *w, float *out) {
  int p = n + 2;
  float *act = calloc(ci * p * p, sizeof *act);
#pragma scop
  for (int c = 0; c < ci; c++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) act[(c * p + y + 1) * p + x + 1] = 2 * in[(c * n + y) * n + x];
  for (int o = 0; o < co; o++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) {
        float s = 0;
        for (int c = 0; c < ci; c++)
          for (int j = 0; j < 3; j++)
            for (int i = 0; i < 3; i++)
              s += w[((o * ci + c) * 3 + j) * 3 + i] * act[(c * p + y + j) * p + x + i];
        out[(o * n + y) * n + x] = s;
      }
#pragma endscop
  free(act);
}

static float in[3 * 40 * 40], w[9 * 3 * 4], out[4 * 40 * 40];

int main(int count, char **words) {
  for (int i = 0; i < 3 * 40 * 40; i++) in[i] = i % 29 * 0.1f;
  for (int i = 0; i < 9 * 3 * 4; i++) w[i] = (i % 11 - 5) * 0.01f;
  block(3, 4, count > 1 ? atoi(words[1]) : 9, in, w, out);
  double sum = 0;
  for (int i = 0; i < 4 * 40 * 40; i++) sum = sum * 0.999 + out[i];
  printf("%a\n", sum);
}
