// options: --at-any-size
// prints: 39c5f705
// The union holds a double, so nothing before the loops may follow its pointer.
#include <stdio.h>
#include <stdlib.h>

static unsigned hash(const void *p, size_t n) {
  unsigned h = 1;
  for (size_t i = 0; i < n; i++) h = h * 31 + ((const unsigned char *)p)[i];
  return h;
}
static float *noise(size_t n) {
  static unsigned s = 1;
  float *p = malloc(n * sizeof *p);
  for (size_t i = 0; i < n; i++) p[i] = ((s = s * 1664525u + 1013904223u) >> 8) % 2001 / 1000.f - 1;
  return p;
}

struct image { int w; float *data; };
struct operand { union { double scalar; struct image *image; } u; };

__attribute__((noinline))
void add(int n, const float *in, float *out, const struct operand *a, const unsigned char *from_image) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      out[x * n + y] = in[y * n + x] + (from_image[y] ? a->u.image->data[y * a->u.image->w + x] : a->u.scalar);
}

int main(void) {
  struct operand three = {{.scalar = 3}};
  float *out = noise(400 * 400);
  add(400, noise(400 * 400), out, &three, calloc(400, 1));
  printf("%x\n", hash(out, sizeof(float) * 400 * 400));
}
