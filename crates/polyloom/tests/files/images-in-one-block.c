// options: --scheduler pluto
// options: --vectorize always --serial
// sizes: 0 1 2 17 70
// expect: optimized
// Two images at offsets in one block may lie apart, side by side, or across each other's rows.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void kernel(int w, int h, int pitch, int low, int high, int *block, const int *restrict in) {
#pragma scop
  for (int x = 0; x < w; x++)
    for (int y = 0; y < h; y++) {
      block[low + y * pitch + x] += in[y * w + x];
      block[high + y * pitch + x] *= 3;
    }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 17, pitch = 2 * n, size = 4 * pitch * n + 1;
  int *block = calloc(size, sizeof *block), *in = calloc(size, sizeof *in);
  const int last = (n - 1) * pitch + n, offsets[] = {0, 1, n, n + 1, pitch - 1, pitch, pitch + n, last - 1, last, 2 * n * n};
  for (int k = 0; k < 20 && n > 0; k++) {
    unsigned sum = 0;
    for (volatile int i = 0; i < size; i++) block[i] = i % 7, in[i] = i % 5;
    kernel(n, n, pitch, k % 2 * offsets[k / 2], !(k % 2) * offsets[k / 2], block, in);
    for (volatile int i = 0; i < size; i++) sum = sum * 31 + block[i];
    printf("%u\n", sum);
  }
  free(block), free(in);
  return 0;
}
