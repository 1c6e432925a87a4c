// Another build includes another definition of an inlined function.
// beside: flipped-rows.h flipped-columns.h
// build-flags: -DLAYOUT=COLUMNS
// may-stop: yes
// optimized-in: by_included
#include <stdio.h>

#define COLUMNS "flipped-columns.h"
#ifndef LAYOUT
#define LAYOUT "flipped-rows.h"
#endif
#include LAYOUT

void by_included(int n, const float *a, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += included(a, n, i, k) * included(a, n, k, j);
      c[i * n + j] = s;
    }
}

static float in[200 * 200], out[200 * 200];

int main(void) {
  for (int i = 0; i < 200 * 200; i++) in[i] = i % 7 - 4 + i % 11 / 9.0;
  by_included(200, in, out);
  printf("%a\n", out[777]);
}
