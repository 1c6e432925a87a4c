// options: --scheduler pluto --thread-work 0
// sizes: 0 1 19
// expect: optimized optimized optimized refused
// output-count: 3 if ($ > 1) {
// Passes over the starts and the columns give the ranges of sparse rows. Each kernel also runs with
// its output at every place around its inputs. Empty rows may start anywhere.
#include <stdio.h>
#include <stdlib.h>

struct matrix { const int *start, *column; const float *value; };
#define ARGUMENTS int n, const int *start, const int *column, const float *value, const float *x, float *y

static void product(ARGUMENTS) {
#pragma scop
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = start[i]; k < start[i + 1]; k++) sum += value[k] * x[column[k]];
    y[i] = sum;
  }
#pragma endscop
}

static void from_one(ARGUMENTS) {
  struct matrix matrix = {start, column + 1, value + 1}, *a = &matrix;
#pragma scop
  for (int i = 0; i < n; i++) {
    int first = a->start[i] - 1, last = a->start[i + 1] - 2;
    for (int k = first; k <= last; k += 1) {
      int j = a->column[k];
      for (int c = 0; c < 2; c++) y[2 * i + c] += a->value[k] * x[2 * j + c];
    }
  }
#pragma endscop
}

static void segments(ARGUMENTS) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (long k = start[i]; k < start[i + 1]; k++) y[i] += value[k] + x[0] + column[0];
#pragma endscop
}

static void column_read_sometimes(ARGUMENTS) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int k = start[i]; k < start[i + 1]; k++)
      if (value[k] > 5) y[i] += x[column[k]];
#pragma endscop
}

static void left_early(ARGUMENTS) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int k = start[i]; k < start[i + 1]; k++) {
      y[i] += x[column[k]];
      if (value[k] > 5) break;
    }
#pragma endscop
}

static void one_further(ARGUMENTS) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int k = start[i]; k <= start[i + 1]; k++) y[i] += k < 99 ? value[k] * x[0] : column[0];
#pragma endscop
}

static void same_start(ARGUMENTS) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int k = start[0]; k < start[i + 1]; k++) y[i] += value[k] + x[0] + column[0];
#pragma endscop
}

int main(int argc, char **argv) {
  void (*kernels[])(ARGUMENTS) = {product,    from_one,    segments,  column_read_sometimes,
                                  left_early, one_further, same_start};
  int n = atoi(argv[argc - 1]), start[20] = {9999}, column[40];
  static float memory[200];
  for (int i = 1; i <= n; i++) start[i] = i + i / 2;
  for (int k = 0; k < 40; k++) column[k] = k * 7 % 13 + 1;
  for (int k = 0; k < 7; k++) {
    double sum = 0;
    for (int place = 0; place < 160; place++) {
      for (int i = 0; i < 200; i++) memory[i] = i % 7;
      kernels[k](n, start, column, memory + 45, memory + 120, memory + place);
      for (int i = 0; i < 200; i++) sum += memory[i] * (i + 1.0);
    }
    printf("%a\n", sum);
  }
}
