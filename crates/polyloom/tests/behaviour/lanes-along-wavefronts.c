// options: --vectorize always
// sizes: 0 1 3 19 50 131
// beside: images.h
// report-has: wavefronts of 16 rows run in the lanes of vectors
// The sum of the changes keeps the order of the scan.
#include "images.h"

KEEP float relax(int n, float *u, const float *f) {
  float change = 0;
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      float around = u[(y - 1) * n + x] + u[(y + 1) * n + x] + u[y * n + x - 1] + u[y * n + x + 1];
      float step = (around + f[y * n + x]) / (5 + around * around) - u[y * n + x];
      u[y * n + x] += step;
      change += step * step;
    }
  return change;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  float *u = noise(n);
  printf("%a\n", relax(n, u, noise(n)));
  show(n, u);
}
