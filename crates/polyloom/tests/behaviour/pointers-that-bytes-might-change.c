// flags: -O3 -march=native
// sizes: 0 1 7 70 300
// optimized-in: dim
// optimized-in: dim_rows
// output-has: *const $ = out->data;
// output-has: *const $ = in[y];
// output-lacks: *const $ = spare->data;
// A store of a byte might change a bound or a pointer, so a compiler loads them again and leaves the loop
// scalar. They are held in variables instead: not where the loop does not run, not where only a branch
// needs them, and not where the stores do change them.
#include <stdio.h>
#include <stdlib.h>

struct picture {
  unsigned char *data;
  int width, height, pitch;
};

__attribute__((noinline)) void dim(struct picture *out, const struct picture *in) {
  for (int y = 0; y < in->height; y++)
    for (int x = 0; x < in->width; x++)
      out->data[y * out->pitch + x] = (3 * in->data[y * in->pitch + x] + 7) >> 2;
}

__attribute__((noinline)) void dim_rows(unsigned char **out, unsigned char **in, int width, int height) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) out[y][x] = (5 * in[y][x] + 3 * x + 7) >> 3;
}

__attribute__((noinline)) void mix(struct picture *out, const struct picture *in, const struct picture *spare) {
  for (int y = 0; y < in->height; y++)
    for (int x = 0; x < in->width; x++) {
      int value = in->data[y * in->pitch + x];
      if (value > 250) value = spare->data[x];
      out->data[y * out->pitch + x] = (3 * value + 7) >> 2;
    }
}

static unsigned hash(const unsigned char *bytes, int count) {
  unsigned sum = 0;
  for (volatile int i = 0; i < count; i++) sum = sum * 31 + bytes[i];
  return sum;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 70, size = n * (n + 3);
  struct picture in = {calloc(size + 1, 1), n, n, n + 3}, out = {calloc(size + 1, 1), n, n, n + 3};
  unsigned char **rows = calloc(2 * n + 1, sizeof *rows);
  for (volatile int i = 0; i < size; i++) in.data[i] = i * 37 % 251;
  for (volatile int y = 0; y < n; y++) rows[y] = out.data + y * n, rows[n + y] = in.data + y * n;
  dim(&out, &in);
  printf("%u\n", hash(out.data, size));
  dim_rows(rows, rows + n, n, n);
  printf("%u\n", hash(out.data, size));
  dim_rows(NULL, NULL, 0, n);
  mix(&out, &in, NULL);
  printf("%u\n", hash(out.data, size));

  /* The pixels are the bytes of the width, so the first store ends the row early. */
  struct picture own = {in.data, 4, 1, 4}, target = {(unsigned char *)&own.width, 4, 1, 4};
  in.data[0] = 0;
  dim(&target, &own);
  printf("%d\n", own.width);
  free(in.data), free(out.data), free(rows);
  return 0;
}
