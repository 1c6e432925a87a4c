// options: --scheduler pluto --thread-work 0
// sizes: 0 1 19
// expect: optimized optimized optimized optimized optimized optimized refused
// output-count: 6 #pragma omp parallel for
// A pointer may count a loop, and gets its last value where that is needed.
#include <stdio.h>
#include <stdlib.h>

static void rows(int n, const float *in, float *out) {
#pragma scop
  for (int y = 0; y < n; y++) {
    const float *from = in + y * n;
    for (float *to = out + y * n, *end = to + n; to < end; to++) *to = *from++ * 2;
  }
#pragma endscop
}

static void to_an_end(int n, const float *in, float *out) {
  const float *end = in + n * n;
#pragma scop
  for (; in != end; ++in, ++out) *out += *in;
#pragma endscop
}

static void downwards(int n, const float *in, float *out) {
#pragma scop
  for (float *p = out + 2 * n; p > out; p -= 2) p[-1] = in[p - out] + p[0];
#pragma endscop
}

static void in_two_parts(int n, const float *in, float *out) {
  float *p;
#pragma scop
  for (p = out; p < &out[n]; p++) *p = in[0];
  for (; p < out + 3 * n; p++) *p = in[1];
#pragma endscop
}

static void last_value(int n, const float *in, float *restrict out) {
  float *p = out, first = *in;
#pragma scop
  for (p = out + 1; p <= out + n; p++) *p = first;
#pragma endscop
  *p = -1;
}

static void by_value(int n, const float *in, float *restrict out) {
  float *mark = out + (*in > 0);
#pragma scop
  for (float *p = out; p < out + n; p++) *p = p == mark;
#pragma endscop
}

static void on_data(int n, const float *in, float *out) {
#pragma scop
  for (const float *p = in; p < in + n; p += 1 + (*p > 40)) *out++ = *p;
#pragma endscop
}

int main(int argc, char **argv) {
  void (*kernels[])(int, const float *, float *) = {
      rows, to_an_end, downwards, in_two_parts, last_value, by_value, on_data};
  int n = argc > 1 ? atoi(argv[1]) : 19;
  static float memory[800];
  for (int k = 0; k < 7 * 2; k++) {
    for (int i = 0; i < 800; i++) memory[i] = i * 7 % 89;
    kernels[k / 2](n, memory, memory + (k % 2 ? 400 : 2));
    for (int i = 0; i < 800; i++) printf("%a ", memory[i]);
  }
}
