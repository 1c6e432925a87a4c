// options: --scheduler pluto --thread-work 0
// sizes: 0 1 19
// expect: optimized
// A scalar that an expression assigns only in some iterations carries its value into the others.
#include <stdio.h>
#include <stdlib.h>

static void by_counter(int n, const float *a, float *b) {
  float last, fresh;
#pragma scop
  for (int i = 0; i < n; i++) {
    fresh = i % 4 == 0 ? (last = a[i]) : 0;
    b[i] = fresh + last;
  }
#pragma endscop
}

static void by_data(int n, const float *a, float *b) {
  float last = 1;
#pragma scop
  for (int i = 0; i < n; i++) {
    int hit = a[i] > 3 && (last = a[i]) > 4;
    b[i] += hit + last;
  }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 19;
  float a[32], b[32];
  for (int i = 0; i < 32; i++) a[i] = (i * 5 + 4) % 7;
  by_counter(n, a, b);
  by_data(n, a, b);
  for (int i = 0; i < n; i++) printf("%a\n", b[i]);
}
