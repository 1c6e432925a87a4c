// options: --scheduler auto --vectorize never
// sizes: 3
// expect: optimized kept
// A loop that data steers counts as work when threads are weighed. One of a few steps does not.
#include <stdio.h>

static int steps[200][300];

static void escapes(void) {
#pragma scop
  for (int y = 0; y < 200; y++)
    for (int x = 0; x < 300; x++) {
      int k = 0;
      for (double z = 0; k < 50 && z < 4; k++) z = z * z + x * y / 1e5;
      steps[y][x] = k;
    }
#pragma endscop
}

static int bits(int value) {
  int count = 0;
  for (int k = 0; k < 4; k++) count += value >> k & 1;
  return count;
}

static void counts(void) {
#pragma scop
  for (int y = 0; y < 200; y++)
    for (int x = 0; x < 300; x++) steps[y][x] = bits(steps[y][x]);
#pragma endscop
}

int main(void) {
  escapes();
  counts();
  for (int y = 0; y < 200; y++) printf("%d ", steps[y][y]);
}
