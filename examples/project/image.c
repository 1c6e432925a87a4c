#include "image.h"
#include <stdlib.h>

Image *image_new(int width, int height) {
  Image *image = malloc(sizeof *image);
  if (!image) abort();
  image->width = width;
  image->height = height;
  image->pixels = malloc(sizeof(float) * width * height);
  if (!image->pixels) abort();
  return image;
}

void image_free(Image *image) {
  free(image->pixels);
  free(image);
}
