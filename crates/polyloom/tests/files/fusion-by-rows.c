// options: --scheduler rows --thread-work 0
// options: --at-any-size --serial
// sizes: 0 1 2 7 8 9 43
// expect: preserved
// report-has: `squares` is contracted
// report-has: `blurred` is contracted
// report-has: `table` is contracted
// report-has: `across` is contracted
// report-has: `both` is contracted
// report-has: `smooth` is contracted
// report-has: `tall` is contracted
// report-has: side <= 32, so that a ring holds the rows of a window
// report-lacks: `upwards` is contracted
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline)) static void

/* Each stage has its own loop over planes. */
KERNEL planes(int h, int w, const float *restrict in, float *restrict out) {
  float *squares = malloc(sizeof(float) * 3 * h * w), *blurred = malloc(sizeof(float) * 3 * h * w);
  for (int c = 0; c < 3; c++)
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) squares[(c * h + y) * w + x] = in[y * w + x] * (in[y * w + x] - c);
  for (int c = 0; c < 3; c++)
    for (int y = 1; y < h - 1; y++)
      for (int x = 0; x < w; x++)
        blurred[(c * h + y) * w + x] = squares[(c * h + y - 1) * w + x] + squares[(c * h + y + 1) * w + x];
  for (int c = 0; c < 3; c++)
    for (int y = 1; y < h - 1; y++)
      for (int x = 0; x < w; x++) out[y * w + x] += blurred[(c * h + y) * w + x];
  free(squares);
  free(blurred);
}

/* A summed-area table in each of several rounds, and a window whose side is a parameter. */
KERNEL boxes(int h, int w, int side, int rounds, const float *restrict in, float *restrict out) {
  float *table = malloc(sizeof(float) * h * w);
  for (int round = 0; round < rounds; round++) {
    for (int x = 0; x < w; x++) table[x] = in[x] * round;
    for (int y = 1; y < h; y++)
      for (int x = 0; x < w; x++) table[y * w + x] = table[(y - 1) * w + x] + in[y * w + x] * round;
    for (int y = 0; y < h; y++)
      for (int x = 1; x < w; x++) table[y * w + x] += table[y * w + x - 1];
    for (int y = 0; y < h - side; y++)
      for (int x = 0; x < w - side; x++)
        out[y * w + x] = out[y * w + x] / 2 + table[(y + side) * w + x + side] - table[y * w + x];
  }
  free(table);
}

/* Running sums along the rows and down the columns, through one line with zeros at its ends. */
KERNEL lines(int h, int w, int r, const float *restrict in, float *restrict out) {
  float *across = malloc(sizeof(float) * h * w), *both = malloc(sizeof(float) * h * w);
  float *line = malloc(sizeof(float) * (h + w + 2 * r));
  for (int k = 0; k < w + 2 * r; k++) line[k] = 0;
  for (int y = 0; y < h; y++) {
    float sum = 0;
    for (int x = 0; x < w; x++) line[r + x] = in[y * w + x];
    for (int x = 0; x < w; x++) {
      sum += line[x + 2 * r] - line[x];
      across[y * w + x] = sum;
    }
  }
  memset(line, 0, sizeof(float) * (h + 2 * r));
  for (int x = 0; x < w; x++) {
    for (int y = 0; y < h; y++) line[r + y] = across[y * w + x];
    for (int y = 0; y < h; y++) {
      float sum = 0;
      for (int k = 0; k <= 2 * r; k++) sum += line[y + k];
      both[y * w + x] = sum;
    }
  }
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) out[y * w + x] -= both[y * w + x] / 16;
  free(across), free(both), free(line);
}

/* Slabs within the threads' strips. */
KERNEL recursive(int h, int w, const float *restrict in, float *restrict out) {
  float *smooth = malloc(sizeof(float) * h * w);
  for (int y = 0; y < h; y++) {
    float state = 0;
    for (int x = w - 1; x >= 0; x--) smooth[y * w + x] = state = state / 2 + in[y * w + x];
  }
  for (int y = 2; y < h; y++)
    for (int x = 0; x < w; x++) out[y * w + x] += smooth[y * w + x] - smooth[(y - 2) * w + x];
  free(smooth);
}

/* Every other row, with the rows beyond the border mirrored, and a size of its own. */
KERNEL halves(int h, int w, int kept, const float *restrict in, float *restrict out) {
  float *tall = malloc(sizeof(float) * h * w);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) tall[y * w + x] = in[y * w + x] * 3;
  for (int x = 0; x < w; x++)
    for (int y = 0; y < kept; y++) {
      int at = 2 * y + 1 < h ? 2 * y + 1 : 2 * h - 2 - 2 * y;
      out[y * w + x] += tall[at * w + x];
    }
  free(tall);
}

/* The second recurrence starts where the first ends, and the line keeps values from row to row. */
KERNEL there_and_back(int h, int w, const float *restrict in, float *restrict out) {
  float *upwards = malloc(sizeof(float) * h * w), *line = malloc(sizeof(float) * (w + 1));
  for (int x = 0; x <= w; x++) line[x] = 1;
  for (int y = h - 1; y >= 0; y--)
    for (int x = 0; x < w; x++) upwards[y * w + x] = line[x] = line[x + 1] / 2 + in[y * w + x];
  for (int y = 1; y < h; y++)
    for (int x = 0; x < w; x++) out[y * w + x] = out[(y - 1) * w + x] / 2 + upwards[y * w + x];
  free(upwards), free(line);
}

static void show(const float *data, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += data[i] * (i % 7 + 1);
  printf("%a\n", sum);
}

int main(int argc, char **argv) {
  int h = argc > 1 ? atoi(argv[1]) : 9, w = h + h / 4;
  float *in = malloc(sizeof(float) * (h * w + 1)), *out = calloc((size_t)(h * w + 1), sizeof(float));
  for (int i = 0; i < h * w; i++) in[i] = (float)(i * i % 23) / 7;
  planes(h, w, in, out), show(out, h * w);
  for (int side = 0; side < 40; side += 1 + side / 2) {
    boxes(h, w, side, 3, in, out), show(out, h * w);
    lines(h, w, side, in, out), show(out, h * w);
  }
  boxes(h, w, 32, 2, in, out), boxes(h, w, 33, 2, in, out), show(out, h * w);
  halves(h, w, (h + 1) / 2, in, out), halves(h, w, h, in, out), show(out, h * w);
  recursive(h, w, in, out), show(out, h * w);
  there_and_back(h, w, in, out), show(out, h * w);
  free(in), free(out);
  return 0;
}
