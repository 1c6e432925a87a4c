// options: --vectorize always
// sizes: 0 1 9 45
// beside: images.h
// report-has: but for what must keep their order
// Neighbouring lanes often meet in one bin, and the order of the terms shows in the bits.
#include "images.h"
#include <math.h>

KEEP float gradients(int n, const float *dx, const float *dy, float *restrict bins, int *strongest) {
  float total = 0, most = 0;
  int where = -1;
  for (int i = 0; i < n * n; i++) {
    float size = sqrtf(dx[i] * dx[i] + dy[i] * dy[i] + 0.01f), slope = dx[i] / size;
    bins[(int)(slope * 1.5f + 2)] += size;
    total += size * slope;
    if (size > most) most = size, where = i;
  }
  *strongest = where;
  return total;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  float bins[4] = {0};
  int strongest;
  float total = gradients(n, noise(n), noise(n), bins, &strongest);
  printf("%a %d\n", total, strongest);
  show(2, bins);
}
