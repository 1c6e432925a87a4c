// options: --vectorize always --serial --target avx2
// sizes: 0 1 70
// expect: preserved
// output-lacks: PL_VECTOR_BYTES
#include <stdio.h>
#include <stdlib.h>

/* The compiler sums eight differences of bytes in one instruction, which no gang beats. */
__attribute__((noinline)) void kernel(int n, const unsigned char *restrict block, const unsigned char *restrict row, int *restrict cost) {
#pragma scop
  for (int x = 0; x < n; x++) {
    int sum = 0;
    for (int i = 0; i < 8; i++)
      for (int j = 0; j < 8; j++) sum += abs(block[8 * i + j] - row[i * (n + 8) + x + j]);
    cost[x] = sum;
  }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0, *cost = calloc(n + 1, sizeof *cost);
  unsigned char *row = malloc(8 * (n + 8));
  for (int i = 0; i < 8 * (n + 8); i++) row[i] = i * i % 251;
  kernel(n, row, row, cost);
  for (int x = 0; x < n; x++) printf("%d\n", cost[x]);
  free(row);
  free(cost);
  return 0;
}
