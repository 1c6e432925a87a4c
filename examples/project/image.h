#ifndef IMAGE_H
#define IMAGE_H

typedef struct {
  int width, height;
  float *pixels;
} Image;

Image *image_new(int width, int height);
void image_free(Image *image);

Image *across(const Image *in);
Image *down(const Image *in);
Image *detail(const Image *in, const Image *smooth);
Image *sharpen(const Image *in, const Image *fine, float amount);

#endif
