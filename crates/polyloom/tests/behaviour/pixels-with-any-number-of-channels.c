// sizes: 0 1 2 9 45 200
// optimized-in: blend
// optimized-in: blur
// Pixels and channels become one loop, though the number of channels is a field that a store of bytes may change.
// They stay two where a value depends on the channel alone, or where a counter is read afterwards.
#include <stdio.h>
#include <stdlib.h>

typedef struct { int w, h, c; unsigned char *px; } Image;

__attribute__((noinline)) void blend(Image *o, const Image *a, const Image *b, int t) {
  for (int y = 0; y < a->h; y++)
    for (int x = 0; x < a->w; x++)
      for (int c = 0; c < a->c; c++) {
        int i = (y * a->w + x) * a->c + c;
        o->px[i] = (a->px[i] * t + b->px[i] * (255 - t)) / 255;
      }
}

__attribute__((noinline)) void blur(Image *o, const Image *a) {
  for (int y = 1; y < a->h - 1; y++)
    for (int x = 1; x < a->w - 1; x++)
      for (int c = 0; c < a->c; c++) {
        int s = 0;
        for (int j = -1; j <= 1; j++)
          for (int i = -1; i <= 1; i++) s += a->px[((y + j) * a->w + x + i) * a->c + c];
        o->px[(y * a->w + x) * a->c + c] = s / 9;
      }
}

__attribute__((noinline)) void tint(int w, int h, int n, unsigned char *restrict o, const unsigned char *restrict a) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      for (int c = 0; c < n; c++) o[(y * w + x) * n + c] += a[(y * w + x) * n + c] * (c + 1);
}

__attribute__((noinline)) int invert(int w, int h, int n, unsigned char *restrict o) {
  int x = -1, c = -1;
  for (int y = 0; y < h; y++)
    for (x = 0; x < w; x++)
      for (c = 0; c < n; c++) o[(y * w + x) * n + c] ^= 0x5a;
  return x * 100 + c;
}

static unsigned sum;

static void add(const unsigned char *bytes, int count) {
  for (volatile int i = 0; i < count; i++) sum = sum * 31 + bytes[i];
}

int main(int argc, char **argv) {
  int w = argc > 1 ? atoi(argv[1]) : 45, h = w > 9 ? 40 : w;
  static const int channels[] = {-1, 0, 1, 3, 4, 37};
  for (volatile int k = 0; k < 6; k++) {
    int c = channels[k], count = c > 0 ? w * h * c : 0;
    Image a = {w, h, c, malloc(count + 1)}, b = a, o = a;
    b.px = malloc(count + 1), o.px = calloc(count + 1, 1);
    for (volatile int i = 0; i < count; i++) a.px[i] = i * 37 % 251, b.px[i] = i * 11 % 256;
    blend(&o, &a, &b, 77), add(o.px, count);
    blur(&b, &o), add(b.px, count);
    blur(&b, &b), add(b.px, count);
    tint(w, h, c, o.px, b.px), add(o.px, count);
    sum += invert(w, h, c, o.px), add(o.px, count);
    free(a.px), free(b.px), free(o.px);
  }
  /* The first bytes that are stored are those of the sizes themselves. */
  union { Image image; unsigned char bytes[1 << 16]; } *own = calloc(1, sizeof *own);
  unsigned char *zeros = calloc(1 << 16, 1);
  Image o = {0, 0, 0, own->bytes + 8}, b = {0, 0, 0, zeros};
  own->image = (Image){100, 100, 3, zeros};
  blend(&o, &own->image, &b, 1);
  printf("%u %d\n", sum, own->image.c);
  free(own), free(zeros);
  return 0;
}
