// sizes: 0 1 9 45 300
// beside: images.h
// report-has: iterations of a loop around others run in the lanes of vectors
// optimized-in: smooth
// The cost model finds this one unasked: rows are transposed, so that each lane runs one recurrence.
#include "images.h"

KEEP void smooth(int n, float *image) {
  for (int y = 0; y < n; y++) {
    for (int x = 2; x < n; x++)
      image[y * n + x] = 0.4f * image[y * n + x] + 0.7f * image[y * n + x - 1] - 0.1f * image[y * n + x - 2];
    for (int x = n - 3; x >= 0; x--)
      image[y * n + x] = 0.4f * image[y * n + x] + 0.7f * image[y * n + x + 1] - 0.1f * image[y * n + x + 2];
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  float *image = noise(n);
  smooth(n, image);
  show(n, image);
}
