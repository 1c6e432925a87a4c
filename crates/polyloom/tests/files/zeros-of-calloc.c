// options: --thread-work 0
// options: --goal memory
// sizes: 1 2 37
// expect: preserved
// report-has: `edges` is contracted
// report-lacks: `primed` is contracted
// A temporary whose border is never written reads as zero there, unless earlier code wrote it.
#include <stdio.h>
#include <stdlib.h>

static void bordered(int h, int w, const float *in, float *out) {
  float *edges = calloc((size_t)h * w, sizeof *edges);
  for (int y = 0; y < h; y++)
    for (int x = 1; x < w - 1; x++) edges[y * w + x] = in[y * w + x + 1] - in[y * w + x - 1];
  for (int y = 1; y < h - 1; y++)
    for (int x = 0; x < w; x++) out[y * w + x] = edges[(y - 1) * w + x] + edges[(y + 1) * w + x];
  free(edges);
}

static void touched(int n, const float *in, float *out) {
  float *primed = calloc(n, sizeof *primed);
  primed[0] = puts("primed") >= 0;
  for (int i = 1; i < n; i++) primed[i] = in[i];
  for (int i = 0; i < n; i++) out[i] += primed[i];
  free(primed);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 37;
  static float in[1600], out[1600];
  for (int i = 0; i < 1600; i++) in[i] = i * 7 % 13;
  bordered(n, n + 1, in, out);
  touched(n, in, out);
  for (int i = 0; i < 1600; i++) printf("%g ", out[i]);
}
