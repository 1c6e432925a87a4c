// options: --vectorize always
// sizes: 0 1 9 45 131
// beside: images.h
// report-has: iterations of a loop around others run in the lanes of vectors
// output-has: PL_VECTOR_BYTES
// Each lane has its own sum, its own best match, and its own number of rounds.
#include "images.h"

KEEP void nearest(int n, const float *points, const float *book, int *codes, float *errors) {
  for (int i = 0; i < n; i++) {
    float least = 1e30f;
    int best = -1;
    for (int k = 0; k < n; k++) {
      if (book[k * n] > 0.9f) continue;
      float distance = 0;
      for (int d = 0; d < n; d++) {
        float step = points[i * n + d] - book[k * n + d];
        distance += step * step;
      }
      if (distance < least) {
        least = distance;
        best = k;
      }
    }
    codes[i] = best;
    errors[i] = least;
  }
}

KEEP void escape(int n, const float *starts, int *rounds) {
  EACH(n) {
    float z = 0, c = starts[y * n + x] - 0.5f;
    int round = 0;
    while (round < 40 && z * z < 4) {
      z = z * z + c;
      round++;
    }
    rounds[y * n + x] = round;
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  float *errors = noise(n);
  int *codes = calloc(n * n + 1, sizeof *codes);
  nearest(n, noise(n), noise(n), codes, errors);
  show(n, codes), show(n, errors);
  escape(n, noise(n), codes);
  show(n, codes);
}
