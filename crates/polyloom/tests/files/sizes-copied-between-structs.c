// options: --thread-work 0 --at-any-size
// sizes: 0 1 2 37
// optimized-in: alike
// optimized-in: changed_later
// A size that one struct took from another is tested to be the same, and the two then have one
// shape. The original loops run if it has changed since.
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  int rows, cols;
  float cell[];
} Image;

#define AT(p, y, x) ((p)->cell[(y) * (p)->cols + (x)])

static void shift(const Image *in, int by, Image *out) {
  for (int x = 0; x < out->cols; x++)
    for (int y = 0; y < out->rows; y++) AT(out, y, x) = AT(in, y, x) * (by - y);
}

static void keep_least(const Image *in, Image *least) {
  for (int x = 0; x < in->cols; x++)
    for (int y = 0; y < in->rows; y++)
      if (AT(in, y, x) < 0) AT(least, y, x) = AT(in, y, x);
}

static void alike(const Image *in, Image *least) {
  Image *spare = malloc(sizeof *spare + sizeof(float) * least->rows * least->cols);
  spare->rows = least->rows, spare->cols = least->cols;
  for (int by = 0; by < 3; by++) {
    shift(in, by, spare);
    keep_least(spare, least);
  }
  free(spare);
}

static void changed_later(const Image *in, Image *least) {
  Image *spare = malloc(sizeof *spare + sizeof(float) * least->rows * least->cols);
  spare->rows = least->rows;
  spare->cols = least->cols;
  spare->cols /= 2;
  for (int by = 0; by < 3; by++) {
    shift(in, by, spare);
    keep_least(spare, least);
  }
  free(spare);
}

int main(int argc, char **argv) {
  void (*volatile kernels[])(const Image *, Image *) = {alike, changed_later};
  int n = argc > 1 ? atoi(argv[1]) : 37;
  Image *in = malloc(sizeof *in + sizeof(float) * n * n);
  Image *least = malloc(sizeof *least + sizeof(float) * n * n);
  in->rows = in->cols = least->rows = least->cols = n;
  for (int k = 0; k < 2; k++) {
    for (int i = 0; i < n * n; i++) in->cell[i] = least->cell[i] = 40 - i * 7 % 89;
    kernels[k](in, least);
    for (int i = 0; i < n * n; i++) printf("%a ", least->cell[i]);
  }
  free(in), free(least);
}
