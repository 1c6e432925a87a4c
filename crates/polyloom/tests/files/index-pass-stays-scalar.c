// toolchain: clang-openmp
// options: --thread-work 0 --at-any-size --target scalar
// flags: -O2
// sizes: 0 1 70
// output-has: #pragma omp simd
// The sanitizers keep clang from vectorizing the pass over the indices, which must not be a warning.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void kernel(int n, const float *a, float *b, const int *count, const int *near) {
#pragma scop
  for (int i = 0; i < n; i++) {
    float w = 0;
    for (int k = 0; k < count[i]; k++) w = w / 2 + a[near[i * n + k]] / 2;
    b[i] = w;
  }
#pragma endscop
}

int main(int argc, char **argv) {
  static float a[70], b[70];
  static int count[70], near[70 * 70];
  int n = argc > 1 ? atoi(argv[1]) : 0;
  for (int i = 0; i < n; i++) a[i] = i * 37 % 101, count[i] = i * 7 % n;
  for (int i = 0; i < n * n; i++) near[i] = i * 13 % n;
  kernel(n, a, b, count, near);
  for (int i = 0; i < n; i++) printf("%a\n", b[i]);
  return 0;
}
