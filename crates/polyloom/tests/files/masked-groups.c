// options: --vectorize never --transform 'tile S1 1 2 by 4'
// options: --vectorize never --transform 'tile S1 1 2 by 2' --serial
// flags: -O3 -march=native -fno-sanitize=all
// sizes: 0 1 5 150
// output-has: PL_SCALAR;
#include <stdio.h>
#include <stdlib.h>

/* Short tiles put neighbouring loads under tests, and gcc 12 vectorizes those wrongly. */
__attribute__((noinline)) void kernel(int n, long long a[restrict][n + 1], unsigned char *restrict out) {
#pragma scop
  for (int i = 1; i < n - 1; i++)
    for (int j = 0; j < n; j++)
      out[i * n + j] = a[i][j] > a[i - 1][j] ? a[i][j] - a[i - 1][j] : a[i + 1][j];
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  long long(*a)[n + 1] = malloc(sizeof *a * (n + 1));
  unsigned char *out = calloc(n * n + 1, 1);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] = (i * 37 + j * j * 11 + i * j) % 101;
  kernel(n, a, out);
  for (int i = 0; i < n * n; i++) printf("%d\n", out[i]);
  free(a);
  free(out);
  return 0;
}
