// options: --at-any-size
// sizes: 0 1 70
// report-lacks: time-tiled
// A time loop is not copied, and an allocation is not moved, across a change of a macro.
#include <stdio.h>
#include <stdlib.h>

#define GAIN 0.25f
#define SPARE 0
static float a[70][70], b[70][70];

static void relax(int n) {
  for (int t = 0; t < 9; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j + 1]) * GAIN + 1;
#undef GAIN
#define GAIN 0.3f
      }
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) a[i][j] = (b[i - 1][j] + b[i + 1][j] + b[i][j - 1]) * GAIN;
    if (t % 4 == 0) printf("%a\n", a[1][1]);
  }
}

static void stages(int n, float *restrict row) {
  float *first = malloc((n + 1) * sizeof *first);
  for (int i = 0; i < n; i++) {
    first[i] = row[i] + SPARE;
#undef SPARE
#define SPARE 400000
  }
  float *second = malloc((n + SPARE) * sizeof *second);
  for (int i = 0; i < n; i++) second[i + SPARE - 1] = first[i] * 2;
  free(first);
  for (int i = 0; i < n; i++) row[i] = second[i + SPARE - 1] + 1;
  free(second);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  relax(n);
  stages(n, a[2]);
  printf("%a %a\n", a[2][0], a[2][5]);
}
