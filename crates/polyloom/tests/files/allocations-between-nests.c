// options: --goal memory
// options: --thread-work 0
// sizes: 1 3 37
// expect: preserved
// report-has: `across` is contracted
// report-has: `down` is contracted
// report-has: `squares` is contracted
// Each stage allocates its result, and frees what it has consumed.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static double stages(int h, int w, const float *in, float *out) {
  float *across = malloc(sizeof(float) * h * w);
  if (!across) return -1;
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w - 2; x++)
      across[y * w + x] = in[y * w + x] + in[y * w + x + 1] + in[y * w + x + 2];

  const int rows = h - 2;
  float *down = malloc(sizeof(float) * /* with room for none */
                       (rows + 2) * w);
  if (down == NULL) {
    fprintf(stderr, "no memory on line %d\n", __LINE__);
    free(across);
    return -1;
  }
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < w - 2; x++)
      down[y * w + x] = across[y * w + x] + across[(y + 1) * w + x] + across[(y + 2) * w + x];
  free(across);
  across = NULL;

  float *squares;
  squares = malloc(sizeof *squares * h * w);
  assert(squares);
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < w - 2; x++) squares[y * w + x] = down[y * w + x] * down[y * w + x];
  free(down);
  double line = __LINE__;
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < w - 2; x++) out[y * w + x] = squares[y * w + x] + 1;
  free(squares);
  return line + __LINE__;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 37;
  static float in[40 * 40], out[40 * 40];
  for (int i = 0; i < 40 * 40; i++) in[i] = i * 7 % 13;
  printf("%g\n", stages(n, n + 1, in, out));
  for (int i = 0; i < 40 * 40; i++) printf("%g ", out[i]);
}
