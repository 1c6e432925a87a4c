// options: --at-any-size
// options: --goal memory
// sizes: 0 1 2 9 37
// expect: preserved
// optimized-in: flexible
// optimized-in: with_data
// optimized-in: released_later
// optimized-in: handed_back
// optimized-in: in_turn
// report-has: `slope_
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void die(const char *why) {
  fprintf(stderr, "%s\n", why);
  exit(1);
}

static void *must_allocate(size_t bytes) {
  void *block;
  if ((block = malloc(bytes)) == NULL && bytes) die("no memory");
  return block;
}

/* A header and its elements in one block. */
typedef struct {
  int rows, cols;
  float cell[];
} grid;

static grid *new_grid(int rows, int cols) {
  grid *made = must_allocate(sizeof(grid) + sizeof(float) * rows * cols);
  made->rows = rows, made->cols = cols;
  return made;
}

static grid *down(const grid *from) {
  grid *to = new_grid(from->rows, from->cols);
  memset(to->cell, 0, sizeof(float) * to->rows * to->cols);
  for (int y = 1; y < from->rows - 1; y++)
    for (int x = 0; x < from->cols; x++)
      to->cell[y * to->cols + x] =
          from->cell[(y + 1) * from->cols + x] - from->cell[(y - 1) * from->cols + x];
  return to;
}

static grid *times(const grid *a, const grid *b) {
  grid *to = new_grid(a->rows, a->cols);
  for (int y = 0; y < a->rows; y++)
    for (int x = 0; x < a->cols; x++)
      to->cell[y * to->cols + x] = a->cell[y * a->cols + x] * b->cell[y * b->cols + x] / 4;
  return to;
}

__attribute__((noinline)) static grid *flexible(const grid *in) {
  grid *slope = down(in), *square = times(slope, slope);
  free(slope);
  grid *const result = down(square);
  free(square);
  return result;
}

/* A header that points to its elements, with a constructor that may fail. */
struct image {
  size_t width, height;
  double gain;
  int *data;
};

static struct image *image_new(size_t width, size_t height) {
  struct image *self = malloc(sizeof *self);
  if (!self) goto failed;
  self->width = width;
  self->height = height;
  self->gain = 1;
  self->data = (int *)calloc(width * height, sizeof(int));
  if (self->data == NULL && width && height) goto failed;
  return self;
failed:
  free(self);
  return NULL;
}

static void image_free(struct image *self) {
  if (!self) return;
  free(self->data);
  free(self);
}

/* Its first row and column keep their zeros. */
static struct image *corner(const struct image *from) {
  struct image *to = image_new(from->width, from->height);
  if (!to) return NULL;
  const size_t w = from->width;
  int *out = to->data;
  to->gain = from->gain * 2;
  for (size_t y = 1; y < from->height; y++)
    for (size_t x = 1; x < w; x++)
      out[y * w + x] = (from->data[y * w + x] + 3 * from->data[(y - 1) * w + x - 1]) % 1021;
  return to;
}

__attribute__((noinline)) static struct image *with_data(const struct image *in) {
  struct image *first = corner(in);
  if (!first) return NULL;
  struct image *second = corner(first);
  image_free(first);
  if (second == NULL) return NULL;
  struct image *third = corner(second);
  image_free(second);
  return third;
}

static void show_image(const struct image *it) {
  unsigned sum = 0;
  for (size_t i = 0; i < it->width * it->height; i++) sum = sum * 31 + (unsigned)it->data[i];
  printf("%zu %zu %g %u\n", it->width, it->height, it->gain, sum);
}

static void show_grid(const grid *it) {
  double sum = 0;
  for (int i = 0; i < it->rows * it->cols; i++) sum += it->cell[i] * (i % 7 + 1);
  printf("%d %d %a\n", it->rows, it->cols, sum);
}

/* Output parts the stages from their destructors. */
__attribute__((noinline)) static void released_later(const struct image *in) {
  struct image *first, *second;
  first = corner(in);
  second = corner(first);
  show_image(second);
  image_free(first);
  image_free(second);
}

/* It takes over its input, and leaves its result in memory. */
__attribute__((noinline)) static void handed_back(grid *in, grid **out) {
  grid *slope = down(in);
  grid *product = times(slope, in);
  free(in);
  *out = product;
  free(slope);
}

/* One variable holds each image in turn. */
__attribute__((noinline)) static grid *in_turn(const grid *in) {
  grid *now = down(in), *next;
  next = times(now, now), free(now), now = next;
  next = down(now), free(now), now = next;
  return now;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 9;
  grid *in = new_grid(n, n + n / 2), *out;
  struct image *picture = image_new((size_t)n, (size_t)(n + n / 3)), *result;
  printf("%d\n", n);
  for (int i = 0; i < in->rows * in->cols; i++) in->cell[i] = (float)(i * i % 17) / 3;
  for (size_t i = 0; i < picture->width * picture->height; i++) picture->data[i] = (int)(i * i % 251);
  show_grid(out = flexible(in)), free(out);
  show_grid(out = in_turn(in)), free(out);
  show_image(result = with_data(picture)), image_free(result);
  released_later(picture);
  handed_back(in, &out);
  show_grid(out);
  free(out), image_free(picture);
  return 0;
}
