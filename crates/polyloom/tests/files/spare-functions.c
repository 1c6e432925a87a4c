// toolchain: clang-openmp
// options: --serial --vectorize always --target avx2
// sizes: 0 1 70
// expect: preserved
// output-has: PL_SPARE static inline pl_int pl_max
#include <stdio.h>
#include <stdlib.h>

/* Only the vector code needs the helpers for its masks, and a build without AVX2 leaves it out. */
__attribute__((noinline)) void kernel(int n, float *restrict a, const float *restrict b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (j != i) a[i] = a[i] / 2 + b[j];
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  float *a = calloc(n + 1, sizeof *a), *b = calloc(n + 1, sizeof *b);
  for (int i = 0; i < n; i++) b[i] = i % 7;
  kernel(n, a, b);
  for (int i = 0; i < n; i++) printf("%a\n", a[i]);
  free(a);
  free(b);
  return 0;
}
