// options: --vectorize never --transform 'tile S1 1 2 by 4'
// flags: -O3 -march=native -fno-sanitize=all
// sizes: 0 1 5 150
// output-lacks: PL_SCALAR
#include <stdio.h>
#include <stdlib.h>

/* The test has already loaded what the arm reads, so no load needs a mask. */
__attribute__((noinline)) void kernel(int n, const long long *restrict a, unsigned char *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) out[i * n + j] = a[i * n + j] > 50 ? a[i * n + j] / 2 : 7;
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  long long *a = malloc(sizeof *a * (n * n + 1));
  unsigned char *out = calloc(n * n + 1, 1);
  for (int i = 0; i < n * n; i++) a[i] = i * 37 % 101;
  kernel(n, a, out);
  for (int i = 0; i < n * n; i++) printf("%d\n", out[i]);
  free(a);
  free(out);
  return 0;
}
