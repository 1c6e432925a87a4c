/* Each stage allocates and returns its image. */
#include "image.h"

static const float middle = 2;

static int clamp(int at, int length) { return at < 0 ? 0 : at >= length ? length - 1 : at; }

Image *across(const Image *in) {
  int w = in->width, h = in->height;
  Image *out = image_new(w, h);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out->pixels[y * w + x] = (in->pixels[y * w + clamp(x - 1, w)] + middle * in->pixels[y * w + x] +
                                in->pixels[y * w + clamp(x + 1, w)]) * 0.25f;
  return out;
}

Image *down(const Image *in) {
  int w = in->width, h = in->height;
  Image *out = image_new(w, h);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out->pixels[y * w + x] = (in->pixels[clamp(y - 1, h) * w + x] + middle * in->pixels[y * w + x] +
                                in->pixels[clamp(y + 1, h) * w + x]) * 0.25f;
  return out;
}

Image *detail(const Image *in, const Image *smooth) {
  int w = in->width, h = in->height;
  Image *out = image_new(w, h);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) out->pixels[y * w + x] = in->pixels[y * w + x] - smooth->pixels[y * w + x];
  return out;
}

Image *sharpen(const Image *in, const Image *fine, float amount) {
  int w = in->width, h = in->height;
  Image *out = image_new(w, h);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) out->pixels[y * w + x] = in->pixels[y * w + x] + amount * fine->pixels[y * w + x];
  return out;
}
