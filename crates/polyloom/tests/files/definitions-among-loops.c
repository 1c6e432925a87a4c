// sizes: 0 1 70
// expect: optimized
// Macros that change among the loops keep their meaning there and afterwards, whether or not the
// original loops stay as a fallback.
#include <stdio.h>
#include <stdlib.h>

#define STEP 2
#define SCALED(x) (STEP * (x))
#define bias 100

static int a[70][70], b[70][70];

static void through_pointers(int n, int *to, const int *from) {
#pragma scop
  for (int j = 0; j < n; j++) {
#define AT(p) p[i * 70 + j]
    for (int i = 0; i < n; i++) AT(to) += AT(from) + STEP;
#undef AT
#define AT 7
  }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i][j] = SCALED(i) + j + bias;
#undef STEP
#if AT > 5
#define STEP 5
#else
#define STEP 6
#endif
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
#define LAST \
  (STEP + 1)
      b[i][j] = SCALED(a[i][j]) + STEP * LAST;
    }
#pragma endscop
  through_pointers(n, a[0], b[0]);
  unsigned sum = STEP + LAST + AT + __LINE__;
  for (int i = 0; i < 70 * 70; i++) sum = sum * 31 + a[i / 70][i % 70];
  printf("%u\n", sum);
}
