// options: --at-any-size --target avx2
// sizes: 0 1 5 40
// expect: preserved
// report-count: 2 passes over a few at a time
// The third sum reads what it has just stored, so its parts cannot run ahead.
#include <stdio.h>
#include <stdlib.h>

#define THREE(k, at) c[k][at] * x[at] - c[k + 1][at] * x[at + 1] + c[k + 2][at] * x[at + 2]
#define SUM(at) THREE(0, at) + THREE(3, at) + THREE(6, at) + THREE(9, at) + THREE(12, at) + THREE(15, at)
enum { M = 1700 };
static float c[18][M], x[M + 2], b[M + 1];

static void rows(int n) {
#pragma scop
  for (int y = 0; y < n; y++)
    for (int i = 0; i < n; i++) b[y * 41 + i] = SUM(y * 41 + i);
#pragma endscop
}

static void line(int n) {
#pragma scop
  for (int i = 0; i < 41 * n; i++) b[i] -= SUM(i);
#pragma endscop
}

static void recurrence(int n) {
#pragma scop
  for (int i = 0; i < 41 * n; i++) b[i + 1] = b[i] / 64 + SUM(i);
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  for (int i = 0; i < M; i++) {
    x[i] = i % 13 / 7.0f;
    for (int k = 0; k < 18; k++) c[k][i] = (i * 7 + k * k) % 31 / 9.0f;
  }
  void (*const kernels[])(int) = {rows, line, recurrence};
  for (int k = 0; k < 3; k++) {
    double total = 0;
    kernels[k](n);
    for (int i = 0; i <= M; i++) total += (double)b[i] * (i % 5 + 1);
    printf("%a\n", total);
  }
}
