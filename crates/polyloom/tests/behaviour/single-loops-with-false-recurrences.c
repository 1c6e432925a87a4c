// through: cc
// flags: -O3 -march=native
// sizes: 0 1 2 9 3000
// optimized-in: smooth
// optimized-in: advance
// A single loop is worth a plan where the compiler sees a recurrence that is none.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void smooth(int n, const float *restrict in, float *restrict out) {
  float before = 0, earlier = 0;
  for (int i = 0; i < n; i++) {
    out[i] = 0.5f * in[i] + 0.3f * before + 0.2f * earlier;
    earlier = before;
    before = in[i];
  }
}

__attribute__((noinline)) void advance(int n, float *restrict place, float *restrict pace) {
  for (int i = 0; i < n - 1; i++) {
    place[i] = place[i] * 0.75f + 1;
    pace[i] = pace[i] * 0.5f + place[i + 1];
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 3000;
  float *a = calloc(n + 1, sizeof *a), *b = calloc(n + 1, sizeof *b);
  double sum = 0;
  for (volatile int i = 0; i < n; i++) a[i] = i % 41;
  smooth(n, a, b);
  advance(n, a, b);
  for (volatile int i = 0; i < n; i++) sum = sum * 0.999 + a[i] - 3 * b[i];
  printf("%a\n", sum);
  free(a), free(b);
  return 0;
}
