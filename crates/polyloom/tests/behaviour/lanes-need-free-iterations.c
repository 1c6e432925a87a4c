// options: --at-any-size
// sizes: 0 1 45
// beside: images.h
// output-lacks: PL_VECTOR_BYTES
// Each row starts from the end of the one before, so no two iterations can run side by side.
#include "images.h"

KEEP void chain(int n, float *image) {
  float state = 0;
  EACH(n) {
    state = state / (2 + state * state) + image[y * n + x];
    image[y * n + x] = state;
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  float *image = noise(n);
  chain(n, image);
  show(n, image);
}
