// A histogram that is declared and cleared inside the loop over rows. Its zeros are written by a loop.
// options: --scheduler auto
// options: --scheduler pluto
// sizes: 0 1 70
// expect: preserved
// report-lacks: more work than it is likely to repay
// report-lacks: initializer
#include <stdio.h>
#include <stdlib.h>

#define LEVELS 300

void equalize(int h, int w, const unsigned char *in, unsigned char *out) {
  for (int y = 0; y < h; y++) {
    int hist[LEVELS] = {0};
    for (int x = 0; x < w; x++) hist[in[y * w + x]]++;
    for (int v = 1; v < LEVELS; v++) hist[v] += hist[v - 1];
    for (int x = 0; x < w; x++) out[y * w + x] = hist[in[y * w + x]] * 255 / w;
  }
}

/* Pairs of neighbours, in a table of two dimensions. The short array keeps its assignments. */
void pairs(int h, int w, const unsigned char *in, int *most) {
  for (int y = 0; y < h; y++) {
    int seen[8][8] = {{0}}, best[2] = {0};
    for (int x = 1; x < w; x++) seen[in[y * w + x - 1] & 7][in[y * w + x] & 7]++;
    for (int a = 0; a < 8; a++)
      for (int b = 0; b < 8; b++) best[a & 1] += seen[a][b] * (a + 3 * b);
    most[y] = best[0] - best[1];
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 9, *most = calloc(n + 1, sizeof *most);
  unsigned char *in = malloc(n * n + 1), *out = malloc(n * n + 1);
  unsigned sum = 1;
  for (int i = 0; i < n * n; i++) in[i] = (sum = sum * 1664525u + 1013904223u) >> 24;
  equalize(n, n, in, out);
  pairs(n, n, in, most);
  for (int i = 0; i < n * n; i++) sum = sum * 31 + out[i] + most[i / n];
  printf("%u\n", sum);
  free(in), free(out), free(most);
  return 0;
}
