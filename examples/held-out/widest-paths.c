/* The widest path between every two nodes. */
#include "harness.h"

KERNEL kernel(int n, int *width) {
#pragma scop
  for (int via = 0; via < n; via++)
    for (int a = 0; a < n; a++)
      for (int b = 0; b < n; b++) {
        int through = width[a * n + via] < width[via * n + b] ? width[a * n + via] : width[via * n + b];
        width[a * n + b] = through > width[a * n + b] ? through : width[a * n + b];
      }
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = SIZE(800);
  FILLED(int, width, n * n, 1000);
  MEASURE(kernel(n, width), width);
  return 0;
}
