// options: --vectorize always --serial
// sizes: 0 1 9 45 1024
// output-has: PL_VECTOR_BYTES
// The arrays end at an unmapped page, beyond which the flags rule out every access.
#define _DEFAULT_SOURCE
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

__attribute__((noinline)) void update(int n, float *out, const float *in, const int *wanted) {
  for (int i = 0; i < n; i++)
    if (wanted[i]) out[i] = sqrtf(in[i]) + out[i] / 3;
}

static float *before_a_gap(int n) {
  char *pages = mmap(0, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + 4096, 2 * 4096, PROT_NONE);
  float *start = (float *)(pages + 4096) - n;
  for (int i = 0; i < n; i++) start[i] = i % 17;
  return start;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  float *out = before_a_gap(n), total = 0;
  int *wanted = calloc(n + 100, sizeof *wanted);
  for (int i = 0; i < n; i++) wanted[i] = i % 7 != 3;
  update(n + 100, out, before_a_gap(n), wanted);
  for (int i = 0; i < n; i++) total += out[i];
  printf("%a\n", total);
}
