// options: --scheduler pluto --thread-work 0
// sizes: 0 1 19
// expect: preserved
// optimized-in: swapped
// optimized-in: searched
// report-has: "line": 15
// report-has: "line": 28
// A nest that is refused only for the code before or around it is a region on its own.
#include <stdio.h>
#include <stdlib.h>

static void swapped(int n, float *a, float *b) {
  for (int t = 0; t < 4; t++) {
    float *old = a;
    for (int i = 1; i < n; i++)
      for (int j = 1; j < n; j++) b[i * n + j] = a[(i - 1) * n + j] + a[i * n + j - 1] / 2;
    a = b;
    b = old;
  }
}

static void searched(int n, float *a, const float *b) {
  int rank = 0;
  for (int k = 0; k < n; k++) {
    if (b[k] == 3) break;
    rank = k;
  }
  for (int i = 0; i < rank; i++)
    for (int j = 0; j < rank; j++) a[j * n + i] += b[j];
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 19;
  static float a[400], b[400];
  for (int i = 0; i < 400; i++) a[i] = b[i] = i * 2 % 7;
  swapped(n, a, b);
  searched(n, a, b);
  for (int i = 0; i < 400; i++) printf("%a ", a[i]);
}
