/* Every other row and column, upside down, with channels. */
#include "../harness.h"

void kernel(int n, const uint8_t in[restrict 2 * n + 1][2 * n + 1][3], uint8_t out[restrict n][n][3]) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      for (int c = 0; c < 3; c++)
        out[n - 1 - y][x][c] =
            (in[2 * y][2 * x][c] + in[2 * y][2 * x + 2][c] + in[2 * y + 2][2 * x][c] + in[2 * y + 2][2 * x + 2][c]) >> 2;
}

void run(int n) { kernel(n, bytes((2 * n + 1) * (2 * n + 1) * 3), bytes(n * n * 3)); }
