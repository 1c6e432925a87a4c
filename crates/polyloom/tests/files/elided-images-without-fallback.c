// options: --serial --at-any-size
// options: --goal memory
// sizes: 0 1 90
// expect: preserved
// report-has: is contracted
#include <stdio.h>
#include <stdlib.h>

#define H 41
#define W 90
typedef struct { int h, w; unsigned short px[]; } image;

static image *image_new(int h, int w) {
  image *it = malloc(sizeof *it + sizeof(unsigned short) * h * w);
  if (!it) abort();
  it->h = h;
  it->w = w;
  return it;
}

static image *brighter(const image *from) {
  image *to = image_new(from->h, from->w);
  for (int y = 0; y < to->h; y++)
    for (int x = 0; x < to->w; x++) to->px[y * to->w + x] = from->px[y * from->w + x] + 1;
  return to;
}

/* Nothing is left to test at run time, so the output has no original loops and no images. */
__attribute__((noinline)) void kernel(const unsigned short *restrict in, int pitch, unsigned short out[restrict H][W]) {
  image *first = image_new(H, W);
  for (int y = 0; y < H; y++)
    for (int x = 0; x < W; x++) first->px[y * first->w + x] = in[y * pitch + x];
  image *second = brighter(first);
  free(first);
  for (int y = 0; y < H; y++)
    for (int x = 0; x < W; x++) out[y][x] = second->px[y * second->w + x];
  free(second);
}

int main(int argc, char **argv) {
  static unsigned short in[H * W], out[H][W];
  for (int i = 0; i < H * W; i++) in[i] = i * 37 % 101;
  kernel(in, argc > 1 ? atoi(argv[1]) : 0, out);
  for (int i = 0; i < H * W; i++) printf("%d\n", out[i / W][i % W]);
  return 0;
}
