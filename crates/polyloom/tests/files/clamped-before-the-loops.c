// options: --thread-work 0
// sizes: 0 1 150
// expect: preserved
// optimized-in: pixelate
// optimized-in: blit
// report-lacks: wavefronts
// output-has: const $ $ = ...? 0 : (long long)x
// A rectangle that is clipped before the loops leaves no case to test inside them. A value that
// spreads over a block is no recurrence, so wavefronts would only slow it down.
#include <stdio.h>
#include <stdlib.h>

static void pixelate(int n, float image[3][150][150], int x, int y, int size) {
#pragma scop
  if (x < 0) x = 0;
  if (y < 0) y = 0;
  for (int c = 0; c < 3; c++)
    for (int i = y; i < y + size && i < n; i++)
      for (int j = x; j < x + size && j < n; j++) image[c][i][j] = image[c][i / 32 * 32][j / 32 * 32];
#pragma endscop
}

static int blit(int n, float to[restrict 150][150], float from[restrict 150][150], int x, int w) {
#pragma scop
  int skipped = 0;
  if (x < 0) w += x, skipped = -x, x = 0;
  if (x + w > n) w = n - x;
  for (int j = 0; j < w; j++)
    for (int i = 0; i < n; i++) to[i][x + j] += w * from[i][skipped + j];
#pragma endscop
  return x * 1000 + w;
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 9;
  static float image[3][150][150];
  for (int e = 0; e < 3 * 150 * 150; e++) image[e / 22500][e / 150 % 150][e % 150] = e % 97;
  unsigned hash = 0;
  for (int at = -7; at < 20; at += 9) {
    hash = hash * 31 + blit(n, image[0], image[1], at, n);
    pixelate(n, image, at, 3 - at, n - 2);
    for (int e = 0; e < 3 * 150 * 150; e++)
      hash = hash * 31 + (unsigned)image[e / 22500][e / 150 % 150][e % 150];
  }
  printf("%u\n", hash);
  return 0;
}
