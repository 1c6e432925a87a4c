/* Each point needs the new values above it, on both sides. */
#include "../harness.h"

void kernel(int n, float A[n][n]) {
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++)
      A[y][x] = (A[y - 1][x - 1] + A[y - 1][x + 1] + A[y][x - 1] + A[y + 1][x] + A[y][x]) / 5;
}

void run(int n) { kernel(n, (void *)floats(n * n)); }
