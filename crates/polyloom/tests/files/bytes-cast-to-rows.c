// Pointers to bytes that are cast to rows of numbers. The parts of one block may overlap.
// options: --scheduler pluto --thread-work 0
// options: --at-any-size --thread-work 0
// sizes: 0 1 37
// optimized-in: scale
// optimized-in: carve
// optimized-in: flat
// report-lacks: is converted to a pointer of another type
// report-has: an offset in bytes is a multiple of 4
// report-has: is used both as bytes and as another type
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct image { void *data; int w, h, pitch; };

void scale(const struct image *in, struct image *out) {
  for (int x = 0; x < in->w; x++)
    for (int y = 0; y < in->h; y++) {
      const float *from = (const float *)((const char *)in->data + y * in->pitch);
      float *to = (float *)((char *)out->data + y * out->pitch);
      to[x] = from[x] / 2 + 1;
    }
}

void flat(int n, const void *in, void *out) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) ((float (*)[40])out)[y][x] += ((const float *)in)[y * n + x];
}

static void halve(void *line, int n) {
  for (int x = 0; x < n; x++) ((float *)line)[x] /= 2;
}

void round_trip(int n, float *a) {
  for (int y = 0; y < n; y++) halve(a + y * n, n);
}

void carve(int n, char *block, size_t second) {
  for (int i = 0; i < n; i++) ((short *)block)[i] = (short)(3 * i);
  for (int i = 0; i < n; i++) ((unsigned short *)(block + second))[i] = ((short *)block)[n - 1 - i] + 1;
}

int mixed(int n) {
  char *block = malloc(4 * n + 4);
  int sum = 0;
  for (int i = 0; i < n; i++) {
    block[4 * i] = block[4 * i + 1] = block[4 * i + 2] = block[4 * i + 3] = (char)i;
    sum += ((int *)block)[i / 2] & 0xfff;
  }
  free(block);
  return sum;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 9;
  float *a = malloc(4000 * sizeof *a);
  char *block = calloc(400, 1);
  for (int e = 0; e < 4000; e++) a[e] = e % 23;
  struct image in = {a, n, n, 4 * n + 8}, out = {a + 2000, n, n, 4 * n}, beside = {a + 1, n, n, 4 * n + 8};
  scale(&in, &out);
  scale(&in, &beside);
  // With one row, the pitch does not matter.
  in.h = n > 0, in.pitch = 3;
  scale(&in, &out);
  flat(n, a, a + 2000);
  flat(n, a, a + 3);
  round_trip(n, a);
  carve(n, block, 200);
  carve(n, block, 6);
  uint32_t sum = mixed(n);
  for (int e = 0; e < 4000; e++) {
    uint32_t bits;
    memcpy(&bits, a + e, 4);
    sum = sum * 31 + bits + block[e % 400];
  }
  printf("%u\n", sum);
  free(a), free(block);
  return 0;
}
