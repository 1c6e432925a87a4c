// beside: images.h
// flags: -fno-builtin
// A function of the library that is given another symbol is no longer known to be pure.
#include "images.h"
#pragma redefine_extname j1 counted
#include <math.h>

static unsigned order;
double counted(double v) { order = order * 3 + (unsigned)(v * 100 + 100); return v; }
double j0(double) __asm__("counted");

#define COLUMNS(f) EACH(n) out[x * n + y] = f(in[x * n + y])
KEEP void by_label(int n, const float *in, float *out) { COLUMNS(j0); }
KEEP void by_pragma(int n, const float *in, float *out) { COLUMNS(j1); }

int main(void) {
  float *in = noise(600), *out = noise(600);
  by_label(600, in, out);
  by_pragma(600, in, out);
  printf("%x\n", *(volatile unsigned *)&order);
}
