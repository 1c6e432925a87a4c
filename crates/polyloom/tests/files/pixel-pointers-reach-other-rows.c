// A pointer to a pixel that is moved by a row names the pixel above, which this nest writes.
// options: --scheduler pluto --thread-work 0
// options: --at-any-size --thread-work 0
// sizes: 0 1 37
// optimized-in: smear
// report-has: may leave the row of `tile`
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define WIDTH 100

void smear(int n, unsigned short (*tile)[WIDTH][3]) {
  for (int y = 1; y < n; y++)
    for (int x = 1; x < n; x++) {
      unsigned short (*pixel)[3] = &tile[y][x];
      pixel[0][1] += pixel[-WIDTH][1] / 2 + pixel[-WIDTH + 1][1] / 4;
    }
}

void run_through(int n, unsigned short (*tile)[WIDTH][3]) {
  for (int y = 0; y < n; y++) {
    unsigned short (*pixel)[3] = tile[y];
    for (int x = 0; x < 2 * WIDTH; x++) pixel[x][0] = pixel[x][0] / 2 + y;
  }
}

// Data decides where each row starts, and which channel it has.
void mosaic(int n, unsigned pattern, unsigned short (*tile)[WIDTH][3]) {
  for (int y = 1; y < n; y++) {
    int x = 1 + (pattern >> (y & 7) & 1), c = pattern >> (y & 15) & 2;
    for (; x < n; x += 2) tile[y][x][c] += tile[y - 1][x + 1][0];
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 9;
  unsigned short (*tile)[WIDTH][3] = malloc(40 * sizeof *tile), *all = (unsigned short *)tile;
  for (int e = 0; e < 120 * WIDTH; e++) all[e] = (unsigned short)(e * 37);
  smear(n, tile);
  run_through(n, tile);
  mosaic(n, 0x5a36u, tile);
  uint32_t sum = 0;
  for (int e = 0; e < 120 * WIDTH; e++) sum = sum * 31 + all[e];
  printf("%u\n", sum);
  free(tile);
  return 0;
}
