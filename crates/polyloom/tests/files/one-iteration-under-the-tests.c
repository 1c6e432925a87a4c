// sizes: 0 19 20 21
// expect: optimized
// The run-time tests leave the outer loop one iteration, and its counter still needs a row of its own.
#include <stdio.h>
#include <stdlib.h>
enum { n = 110, m = 23, p = 21 };
static void kernel(long first, unsigned char *u) {
#pragma scop
  for (long t = first; t < p; t++)
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < m - 1; j++)
        u[((t + 1) % 2 * n + i) * m + j] = 3u * u[(t % 2 * n + i) * m + j + 1] + 7u * u[(t % 2 * n + i) * m + j];
#pragma endscop
}
int main(int argc, char **argv) {
  static unsigned char u[2 * n * m];
  unsigned hash = 0;
  for (int e = 0; e < 2 * n * m; e++) u[e] = e * 37;
  kernel(atoi(argv[argc - 1]), u);
  for (int e = 0; e < 2 * n * m; e++) hash = hash * 31 + u[e];
  printf("%u\n", hash);
}
