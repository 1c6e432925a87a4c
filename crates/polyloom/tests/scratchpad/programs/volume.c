/* A stencil in three dimensions, whose rings hold planes. */
#include "../harness.h"

void kernel(int n, float A[restrict n][n][n], float B[restrict n][n][n]) {
  for (int z = 1; z < n - 1; z++)
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        B[z][y][x] = A[z - 1][y][x] + A[z + 1][y][x] + A[z][y - 1][x] + A[z][y + 1][x] + A[z][y][x - 1] + A[z][y][x + 1];
}

void run(int n) { kernel(n, (void *)floats(n * n * n), (void *)floats(n * n * n)); }
