// options: --scheduler rows --thread-work 0
// sizes: 0 1 2 7 43
// expect: preserved
// report-has: `edges` is contracted
// report-has: reach <= 32, so that a ring holds the rows of a window
// report-lacks: rows <= 32
#include <stdio.h>
#include <stdlib.h>

static int clamp(int v, int most) { return v < 0 ? 0 : v > most ? most : v; }

/* The input has a height of its own, which is no width of a window. */
__attribute__((noinline)) static void kernel(int h, int w, int rows, int reach,
                                             const int *restrict in, int *restrict out) {
  int *edges = calloc((size_t)h * w, sizeof *edges);
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < w; x++)
      edges[y * w + x] = in[clamp(y + 1, rows - 1) * w + x] - in[clamp(y - 1, rows - 1) * w + x];
  for (int y = reach; y < h - reach; y++)
    for (int x = 0; x < w; x++)
      for (int j = -reach; j <= reach; j++) out[y * w + x] += edges[(y + j) * w + x];
  free(edges);
}

int main(int argc, char **argv) {
  int h = argc > 1 ? atoi(argv[1]) : 0, w = h + 3;
  int *in = malloc(sizeof *in * (h * w + 1)), *out = calloc(h * w + 1, sizeof *out);
  for (int i = 0; i < h * w; i++) in[i] = i * i % 101;
  for (int reach = 0; reach < 3; reach++) {
    kernel(h, w, h, reach, in, out);
    kernel(h, w, h / 2, reach, in, out);
  }
  for (int i = 0; i < h * w; i++) printf("%d\n", out[i]);
  free(in);
  free(out);
  return 0;
}
