// options: --at-any-size --vectorize never
// sizes: 0 1 70
// output-count: 1 PL_INDEPENDENT_WITH_GAPS for
// Every second float would be scattered. Bytes cannot be, and keep the plain annotation.
#include <stdio.h>
#include <stdlib.h>

#define SWEEP(a) \
  for (int colour = 0; colour < 2; colour++) \
    for (int i = 1; i <= n; i++) \
      for (int j = 1; j <= n; j++) \
        if ((i + j) % 2 == colour) a[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4

__attribute__((noinline)) void floats(int n, float a[][72]) {
#pragma scop
  SWEEP(a);
#pragma endscop
}

__attribute__((noinline)) void bytes(int n, unsigned char a[][72]) {
#pragma scop
  SWEEP(a);
#pragma endscop
}

int main(int argc, char **argv) {
  static float a[72][72];
  static unsigned char b[72][72];
  int n = argc > 1 ? atoi(argv[1]) : 0;
  for (int i = 0; i < 72 * 72; i++) a[i / 72][i % 72] = b[i / 72][i % 72] = i * 37 % 101;
  floats(n, a), bytes(n, b);
  for (int i = 0; i < 72 * 72; i++) printf("%a %d\n", a[i / 72][i % 72], b[i / 72][i % 72]);
  return 0;
}
