// options: --at-any-size
// sizes: 0 1 2 37
// expect: preserved
// optimized-in: by_value
// optimized-in: on_the_stack
// optimized-in: behind_a_header
// report-has: `once_data_
// report-has: `middle_data_
// report-has: `inner_bytes_
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  int w;
  float *data;
  int h;
} image;

static image make_image(int w, int h) {
  image out = {0};
  out.w = w;
  out.h = h;
  out.data = calloc(w * h, sizeof(float));
  return out;
}

static void free_image(image it) {
  if (it.data) free(it.data);
}

static float get(image it, int x, int y) { return it.data[y * it.w + x]; }

static image above(image from) {
  image to = make_image(from.w, from.h);
  for (int y = 1; y < from.h; y++)
    for (int x = 0; x < from.w; x++) to.data[y * to.w + x] = get(from, x, y) / 3 - get(from, x, y - 1);
  return to;
}

__attribute__((noinline)) static image by_value(image in) {
  image once = above(in);
  image twice = above(once);
  free_image(once);
  return twice;
}

static void image_init(image *it, int w, int h) {
  it->w = w, it->h = h;
  it->data = malloc(sizeof *it->data * w * h);
}

static void image_release(image *it) {
  free(it->data);
  it->data = NULL;
}

static void scale(const image *from, image *to) {
  image_init(to, from->w, from->h);
  for (int y = 0; y < to->h; y++)
    for (int x = 0; x < to->w; x++) to->data[y * to->w + x] = from->data[y * from->w + x] * 1.5f + x;
}

__attribute__((noinline)) static image on_the_stack(const image *in) {
  image middle, last;
  scale(in, &middle);
  scale(&middle, &last);
  image_release(&middle);
  return last;
}

struct bitmap {
  long w, h;
  unsigned char *bytes;
};

static struct bitmap *bitmap_new(long w, long h) {
  struct bitmap *it = calloc(1, sizeof *it + w * h);
  it->bytes = (unsigned char *)(it + 1);
  it->w = w;
  it->h = h;
  return it;
}

static struct bitmap *left(const struct bitmap *from) {
  struct bitmap *to = bitmap_new(from->w, from->h);
  for (long y = 0; y < to->h; y++)
    for (long x = 1; x < to->w; x++) to->bytes[y * to->w + x] = from->bytes[y * from->w + x - 1] + 7;
  return to;
}

__attribute__((noinline)) static struct bitmap *behind_a_header(const struct bitmap *in) {
  struct bitmap *inner = left(in), *outer = left(inner);
  free(inner);
  return outer;
}

static void show(image it) {
  double sum = 0;
  for (int i = 0; i < it.w * it.h; i++) sum += it.data[i] * (i % 7 + 1);
  printf("%d %d %a\n", it.w, it.h, sum);
  free_image(it);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 9;
  image in = make_image(n + n / 2, n);
  struct bitmap *bits = bitmap_new(n, n + 1), *moved;
  printf("%d\n", n);
  for (int i = 0; i < in.w * in.h; i++) in.data[i] = (float)(i * i % 19);
  for (int i = 0; i < n * (n + 1); i++) bits->bytes[i] = (unsigned char)(i * 5);
  show(by_value(in));
  show(on_the_stack(&in));
  moved = behind_a_header(bits);
  for (int i = 0; i < moved->w * moved->h; i++) printf("%d ", moved->bytes[i]);
  free(moved), free(bits), free_image(in);
  return 0;
}
