/* Usage: app SIZE [FILE]. Sharpens an image some times, and prints a hash of it. */
#include "image.h"
#include <stdio.h>
#include <stdlib.h>

Image *enhance(const Image *in) {
  Image *a = across(in);
  Image *b = down(a);
  Image *c = across(b);
  Image *d = down(c);
  Image *fine = detail(in, d);
  Image *out = sharpen(in, fine, 0.5f);
  image_free(a);
  image_free(b);
  image_free(c);
  image_free(d);
  image_free(fine);
  return out;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 100;
  unsigned hash = 0;
  Image *in = image_new(n, n);
  for (int i = 0; i < n * n; i++) in->pixels[i] = i % 251;
  for (int round = 0; round < 4; round++) {
    Image *out = enhance(in);
    for (int i = round; i < n * n; i += n < 200 ? 1 : 97) hash = hash * 31 + (int)(out->pixels[i] * 256);
    image_free(out);
  }
  image_free(in);
  FILE *file = argc > 2 ? fopen(argv[2], "w") : stdout;
  return fprintf(file, "%08x\n", hash) < 0;
}
