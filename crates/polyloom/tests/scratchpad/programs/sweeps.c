/* Steps in time between two grids. */
#include "../harness.h"

void kernel(int n, float A[restrict n][n], float B[restrict n][n]) {
  for (int t = 0; t < 3; t++) {
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++) B[y][x] = (A[y - 1][x] + A[y + 1][x] + A[y][x - 1] + A[y][x + 1]) / 4;
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++) A[y][x] = (B[y - 1][x] + B[y + 1][x] + B[y][x - 1] + B[y][x + 1]) / 4;
  }
}

void run(int n) { kernel(n, (void *)floats(n * n), (void *)floats(n * n)); }
