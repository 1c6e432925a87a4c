/* A transposition, and rows behind pointers, which no copy can take together. */
#include "../harness.h"

void kernel(int n, float *const *rows, float *restrict out) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) out[x * n + y] = rows[y][x];
}

void run(int n) {
  float *rows[300], *const all = floats(n * n);
  for (int y = 0; y < n; y++) rows[y] = all + y * 7 % n * n;
  kernel(n, rows, floats(n * n));
}
