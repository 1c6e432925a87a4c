// prints: -1
// expect: optimized
// Only the elements whose test holds are stored, although the rest of their row is read.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
__attribute__((noinline)) void lower(int h, int w, float *a, const float *b) {
#pragma scop
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      if (b[y * w + x] < a[y * w + x]) a[y * w + x] = b[y * w + x];
#pragma endscop
}
int main(void) {
  int h = 1000, w = 2048;
  float *a = mmap(0, h * w * 4, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *b = calloc(h * w, 4);
  b[0] = -1;
  mprotect(a + 1024, h * w * 4 - 4096, PROT_READ);
  lower(h, w, a, b);
  printf("%g\n", a[0]);
}
