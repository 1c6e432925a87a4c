// A running pointer or index that is read after the region gets its last value from a formula.
// options: --scheduler pluto --thread-work 0
// options: --at-any-size --thread-work 0
// sizes: 0 1 37
// optimized-in: interleave
// optimized-in: indexed
// output-has: out += 
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int *interleave(int *out, const int *a, int w, int h) {
  for (int y = 0; y < h; y += 2)
    for (int x = 0; x < w; x += 2) {
      *out++ = a[y * w + x];
      *out++ = -x;
    }
  return out;
}

int indexed(int *out, const int *a, int w, int h, int at) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) out[at++] += a[x * h + y];
  return at;
}

// A statement reads the pointer itself.
int *marked(int *out, int **marks, int n) {
  for (int i = 0; i < n; i++) {
    marks[i] = out;
    out += 2;
  }
  return out;
}

// Data decides where it ends.
int *filtered(int *restrict out, const int *restrict a, int n) {
  for (int i = 0; i < n; i++)
    if (a[i] & 1) *out++ = a[i];
  return out;
}

int main(int argc, char **argv) {
  static int a[2000], out[6000], *marks[40];
  int n = argc > 1 ? atoi(argv[1]) : 9;
  for (int e = 0; e < 2000; e++) a[e] = e * 37 % 101;
  int *end = interleave(interleave(out, a, n, n + 2), out, n, 3);
  end = marked(filtered(end, a, n), marks, n);
  uint32_t sum = indexed(out, a, n, n + 1, 5) + (interleave(0, 0, 0, n) != 0);
  for (int e = 0; e < 6000; e++) sum = sum * 31 + out[e];
  printf("%u %d %d\n", sum, (int)(end - out), n ? (int)(marks[n - 1] - out) : 0);
  return 0;
}
