// options: --vectorize always
// sizes: 0 1 9 45 200
// output-has: __builtin_shufflevector
// Channels and fields of every size and count, in arrays that end at an unmapped page.
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline)) void
#define LIMIT(v) ((v) > 90 ? (v) - 90 : (v) + 7)
typedef struct { unsigned char r, g, b; } rgb;
typedef struct { short a, b, c, d; } quad;
typedef struct { float x, y, z; } point;
typedef struct { struct { double x, y, z; } at; long id, tag; } body;
// Its fields are not where their order suggests.
typedef struct { float re; _Alignas(8) float im; } padded;
struct narrow { int x : 12, y : 20; };

KERNEL three_bytes(int n, const rgb *in, rgb *out) {
  for (int i = 0; i < n; i++) {
    out[i].r = LIMIT(in[i].b);
    out[i].g = LIMIT(in[i].r + in[i].g);
    out[i].b = in[i].g;
  }
}

KERNEL signed_bytes(int n, const signed char *in, signed char *out) {
  for (int i = 0; i < n; i++) {
    int sum = in[4 * i + 1] + 2 * in[4 * i + 3];
    out[2 * i] = sum < 0 ? -1 : sum / 4;
    out[2 * i + 1] = in[4 * i + 2];
  }
}

KERNEL four_shorts(int n, quad *p) {
  for (int i = 0; i < n; i++) {
    short a = p[i].a, b = p[i].b, c = p[i].c, d = p[i].d;
    p[i].a = b < c ? b : c, p[i].b = a, p[i].c = d / 2, p[i].d = a / 2 - c / 2;
  }
}

// Each store is read again before the next.
KERNEL three_floats(int n, point *p) {
  for (int i = 0; i < n; i++) {
    p[i].x = LIMIT(p[i].y);
    p[i].y = p[i].x - p[i].z;
    p[i].z = p[i].y * p[i].x;
  }
}

KERNEL some_floats(int n, const float *in, float *out) {
  for (int i = 0; i < n; i++) {
    out[2 * i] = LIMIT(in[4 * i + 1]);
    out[2 * i + 1] = in[4 * i + 3] - in[4 * i + 2];
  }
}

KERNEL far_ints(int n, int *p) {
  for (int i = 0; i < n; i++) {
    int *q = p + 7 * i, a = q[0], b = q[1], c = q[2], d = q[3], e = q[5], f = q[6];
    q[0] = LIMIT(f), q[1] = a, q[2] = b, q[3] = c, q[5] = d, q[6] = e;
  }
}

KERNEL bodies(int n, const int *other, const body *in, body *restrict out) {
  for (int i = 0; i < n; i++) {
    out[i].at.x = LIMIT(in[other[i]].at.y);
    out[i].at.y = in[other[i]].at.x + in[other[i]].at.z;
    out[i].id = in[i].tag, out[i].tag = in[i].id + 1;
  }
}

// These have no address, and other structs have fields of their names.
KERNEL bit_fields(int n, struct narrow *p) {
  for (int i = 0; i < n; i++) {
    int x = p[i].x, y = p[i].y;
    p[i].x = LIMIT(y), p[i].y = x;
  }
}

KERNEL apart(int n, padded *p) {
  for (int i = 0; i < n; i++) {
    float re = p[i].re, im = p[i].im;
    p[i].re = LIMIT(im), p[i].im = re;
  }
}

static unsigned long seed = 1;
static int next(void) { return (seed = seed * 6364136223846793005u + 1) >> 56; }

static void *before_a_gap(size_t bytes) {
  char *pages = mmap(0, 5 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + 4 * 4096, 4096, PROT_NONE);
  return pages + 4 * 4096 - bytes;
}

#define FILLED(type, name, count) \
  type *name = before_a_gap((count) * sizeof(type)); \
  for (int i = 0; i < (count); i++) name[i] = next() - 128

static void show(const void *data, size_t bytes) {
  unsigned long hash = 0;
  for (size_t i = 0; i < bytes; i++) hash = hash * 31 + ((const unsigned char *)data)[i];
  printf("%lx\n", hash);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  FILLED(signed char, bytes, 4 * n);
  FILLED(signed char, results, 3 * n);
  FILLED(short, shorts, 4 * n);
  FILLED(float, floats, 4 * n);
  FILLED(float, pairs, 2 * n);
  FILLED(int, ints, 7 * n);
  FILLED(int, other, n);
  body *in = before_a_gap(n * sizeof *in), *out = before_a_gap(n * sizeof *in);
  for (int i = 0; i < n; i++) other[i] = next() % n, in[i] = (body){{next(), i, -i}, next(), i};
  three_bytes(n, (rgb *)(bytes + n), (rgb *)results), show(results, 3 * n);
  signed_bytes(n, bytes, results + n), show(results, 3 * n);
  four_shorts(n, (quad *)shorts), show(shorts, 8 * n);
  three_floats(n, (point *)(floats + n)), show(floats, 16 * n);
  some_floats(n, floats, pairs), show(pairs, 8 * n);
  far_ints(n, ints), show(ints, 28 * n);
  bodies(n, other, in, out), show(out, n * sizeof *out);
  bit_fields(n, (struct narrow *)ints), show(ints, 4 * n);
  apart(n, (padded *)floats), show(floats, 16 * n);
}
