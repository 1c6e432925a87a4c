// options: --at-any-size
// options: --goal memory
// sizes: 0 1 20
// expect: preserved
// report-lacks: is contracted
// In each kernel something can still see the first image, or its allocation.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  int rows, cols;
  float *data;
} image;

static image *remembered;
static float *pixels;
static uintptr_t address;

static image *image_new(int rows, int cols) {
  image *self = malloc(sizeof *self);
  self->rows = rows;
  self->cols = cols;
  self->data = malloc(sizeof(float) * rows * cols);
  return self;
}

static void image_free(image *self) {
  free(self->data);
  free(self);
}

static void show(const float *data, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += data[i] * (i % 5 + 1);
  printf("%a\n", sum);
}

static void show_and_free(image *self) {
  show(self->data, self->rows * self->cols);
  image_free(self);
}

static image *twice(const image *from) {
  image *to = image_new(from->rows, from->cols);
  for (int y = 0; y < from->rows; y++)
    for (int x = 0; x < from->cols; x++)
      to->data[y * to->cols + x] = 2 * from->data[y * from->cols + x] + 1;
  return to;
}

__attribute__((noinline)) static image *read_by_its_destructor(const image *in) {
  image *first = twice(in), *second = twice(first);
  show_and_free(first);
  return second;
}

__attribute__((noinline)) static image *in_a_global(const image *in) {
  image *first = twice(in);
  remembered = first;
  image *second = twice(first);
  return second;
}

__attribute__((noinline)) static image *elements_taken(const image *in) {
  image *first = twice(in);
  pixels = first->data + 0;
  image *second = twice(first);
  free(first);
  return second;
}

__attribute__((noinline)) static image *as_a_number(const image *in) {
  image *first = twice(in);
  address = (uintptr_t)first->data;
  image *second = twice(first);
  free(first);
  return second;
}

__attribute__((noinline)) static void from_round_to_round(const image *in) {
  image *last = twice(in);
  for (int round = 0; round < 3; round++) {
    image *out = twice(last);
    image_free(last);
    last = twice(in);
    show_and_free(out);
  }
  image_free(last);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 9, count = n * (n + 1);
  image *in = image_new(n, n + 1);
  printf("%d\n", n);
  for (int i = 0; i < count; i++) in->data[i] = (float)(i % 13);
  show_and_free(read_by_its_destructor(in));
  show_and_free(in_a_global(in));
  show_and_free(remembered);
  show_and_free(elements_taken(in));
  show(pixels, count), free(pixels);
  show_and_free(as_a_number(in));
  show((float *)address, count), free((float *)address);
  from_round_to_round(in);
  image_free(in);
  return 0;
}
