// options: --scheduler original --thread-work 0 --target native --tile-scale 25,25
// sizes: 0 1 30 70
// expect: preserved
// optimized-in: kernel
#include <stdio.h>
#include <stdlib.h>

#define MIN(x, y) ((x) < (y) ? (x) : (y))

static inline void tally(float *to) {
  static int calls;
  *to = ++calls % 5;
}

/* In tiles of these tiles, isl states a test before a loop by way of that loop's own counter. */
__attribute__((noinline)) void kernel(long n, long m, float b[n * m + 1]) {
  for (long top = 0; top < n; top += 4)
    for (long left = 0; left < m; left += 8)
      for (long i = top; i < MIN(top + 4, n); i++)
        for (long j = left; j < left + 8 && j < m; j++) tally(&b[i * m + j]);
}

int main(int argc, char **argv) {
  long n = argc > 1 ? atoi(argv[1]) : 0;
  float *b = calloc(n * n + 1, sizeof *b);
  kernel(n, n, b);
  for (long i = 0; i < n * n; i++) printf("%g\n", b[i]);
  free(b);
  return 0;
}
