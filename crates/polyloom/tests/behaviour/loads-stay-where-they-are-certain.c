// flags: -O0
// options: --scheduler pluto --thread-work 0
// expect: preserved
// optimized-in: either
// optimized-in: stride
// optimized-in: clamped
// optimized-in: masked
// optimized-in: both_sides
// optimized-in: triangle
// A size or pointer in memory is loaded before the loops only if the original reads its object too.
// Without optimization, the compiler does not move such a load to its use.
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct image { int w; float *data; };
struct list { struct image **items; };
static float a[20][20], b[400];
static int mask[20], numbers[400];
#define SQUARE for (int j = 0; j < n; j++) for (int i = 0; i < n; i++)
#define SWEEP(w) for (int j = 0; j < (w); j++) for (int i = 0; i < 20; i++) a[i][j] += j

static void either(int n, int m, const struct image *p) {
  for (int t = 0; t < n; t++) for (int j = 0; j < p->w; j++) a[j][t] += 1;
  for (int t = 0; t < m; t++) for (int j = 0; j < p->w; j++) a[j][t] *= 2;
}

static void stride(int n, const struct image *p, float *row) {
  for (int y = 0; y < n; y++) {
    for (int x = 0; x < n; x++) row[x] += y;
    row += p->w;
  }
}

// The width is read only for some data, but the struct is read for all.
static void clamped(int n, const struct image *p, float *out) {
  SQUARE {
    int u = mask[i] - j;
    u = u < 0 ? 0 : u >= p->w ? p->w - 1 : u;
    out[i * n + j] = p->data[u];
  }
}

static void masked(int n, const struct image *p) {
  for (int j = 0; j < p->w; j++)
    for (int i = 0; i < n; i++)
      if (mask[i]) p->data[i * p->w + j] += 1;
}

static void both_sides(int n, const struct image *p) {
  SQUARE if (mask[i]) p->data[i * p->w + j] += 2; else p->data[i * p->w + j] *= 3;
}

static void only_masked(int n, const struct image *p) {
  SQUARE if (mask[i] > 99) a[i][j] = p->data[i * p->w + j];
}

static void in_later_test(int n, int from, const struct image *p) {
  for (int j = 0; j < n; j++) for (int i = from; i >= 5 && i < p->w; i++) a[i][j] += 1;
}

static void triangle(int n, int room, const struct image *p) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < j; i++) {
      p->data[i * p->w + j] += 1;
      assert(j < room);
    }
}

static void set_pointer(int n, struct image **items, struct image *one, const struct list *list) {
  for (int i = 0; i < n; i++) items[i] = one;
  SWEEP(list->items[0]->w);
}

static void set_subscript(int n, int *counts, const int *level, const int *widths) {
  for (int i = 0; i < n; i++) counts[i] = 0;
  SWEEP(widths[*level]);
}

static void shortened(const int *n, const int *at, const int *in, int *out) {
  for (int i = 0; i < *n; i++) for (int j = 0; j < 8; j++) out[i * 8 + j] = in[at[i]];
}

static void show(void) {
  for (int i = 0; i < 400; i++) printf("%g %g %d\n", a[i / 20][i % 20], b[i], numbers[i]);
}

static void exits(int n, int last, const struct image *p) {
  for (int t = 0; t < n; t++) {
    if (t > 3) SWEEP(p->w);
    if (t == last) exit(0);
  }
}

int main(void) {
  struct image *wild = (struct image *)64, image = {9, b}, *items[9] = {0};
  for (int i = 0; i < 20; i++) mask[i] = i * 7 % 13;
  either(0, 0, wild), either(0, 5, &image), either(5, 0, &image);
  stride(0, wild, b), stride(9, &image, b);
  clamped(0, wild, b), clamped(9, &image, b + 100);
  masked(9, &image), both_sides(9, &image), only_masked(9, wild);
  in_later_test(9, 0, wild), in_later_test(9, 6, &image);
  triangle(1, 0, wild), triangle(9, 9, &image);
  set_pointer(9, items, &image, &(struct list){items});
  numbers[2] = INT_MAX, set_subscript(9, numbers, numbers + 2, mask + 1);
  numbers[0] = 1 << 30, shortened(numbers, (int[]){0}, (int[]){1}, numbers);
  atexit(show);
  exits(9, 20, &image), exits(9, 1, wild);
}
