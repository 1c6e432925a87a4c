// A time loop's test for a report reads the grid in another build, so it cannot be made ahead.
// build-flags: -DWATCH
#include <stdio.h>

#ifdef WATCH
#define DUE(t) (c[8077] < -5.5f)
#else
#define DUE(t) ((t) % 30 == 29)
#endif

void cool(int n, float *restrict a, float *restrict c) {
  for (int t = 0; t < 64; t++) {
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        c[y * n + x] = 0.25f * (a[(y - 1) * n + x] + a[(y + 1) * n + x] + a[y * n + x - 1] + a[y * n + x + 1]);
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++) a[y * n + x] = c[y * n + x] - 0.1f;
    if (DUE(t)) printf("%d ", t);
  }
}

static float a[400 * 400], c[400 * 400];

int main(void) {
  cool(400, a, c);
  printf("%a\n", a[8077]);
}
