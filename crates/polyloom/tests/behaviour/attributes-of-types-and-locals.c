// beside: images.h
// An attribute that changes how a value is stored, or that runs code, is not lost.
#include "images.h"

enum __attribute__((mode(QI))) level { LOW, HIGH };
KEEP void narrowed(int n, const float *in, float *out) {
  enum level *t = malloc(sizeof *t * n * n);
  EACH(n) t[y * n + x] = (int)(in[y * n + x] * 1000 + 1000);
  BLUR(n, out, t);
  free(t);
}

#ifndef __clang__
#pragma scalar_storage_order big-endian
#endif
struct row { int v[300]; };
#ifndef __clang__
#pragma scalar_storage_order default
#endif
static struct row a[300], c[300];
KEEP void big_endian(void) {
  for (int i = 0; i < 300; i++)
    for (int j = 0; j < 300; j++)
      for (int k = 0; k < 300; k++) c[i].v[j] += a[i].v[k] * a[k].v[j];
}

static long dropped;
static void drop(float *p) { dropped += *p > 0; }
KEEP void cleaned_up(int n, const float *in, float *out) {
  EACH(n) out[x * n + y] = ({ __attribute__((cleanup(drop))) float v = in[x * n + y]; v * v; });
}

/* It has no external definition, so it must stay small enough to inline, and name nothing static. */
__attribute__((always_inline)) inline void turn(int n, const float *in, float *out) {
  EACH(n) out[x * n + y] = in[y * n + x] + 1;
}

int main(void) {
  float *in = noise(600), *out = noise(600);
  narrowed(600, in, out);
  show(600, out);
  EACH(300) a[y].v[x] = x * y % 77;
  big_endian();
  cleaned_up(600, in, out);
  printf("%d %ld\n", c[7].v[9], dropped);
  turn(600, in, out);
  show(600, out);
}
