// options: --scheduler auto --serial --goal memory
// optimized-in: edges
// report-has: `slope` is contracted
// report-lacks: `ragged` is contracted
// A flat loop of a constant length is split into the rows of the other loops, if it runs through whole ones.
#include <stdio.h>

static unsigned char in[64 * 96], out[64 * 96];
static short slope[64 * 96], ragged[64 * 96];

__attribute__((noinline)) static void edges(void) {
  for (int y = 0; y < 64; y++)
    for (int x = 0; x < 96; x++) slope[y * 96 + x] = in[y * 96 + x] - in[(y ? y - 1 : 0) * 96 + x];
  for (int i = 0; i < 64 * 96; i++) out[i] = slope[i] < 0 ? -slope[i] : slope[i];
}

__attribute__((noinline)) static void mirrored(void) {
  for (int y = 0; y < 64; y++)
    for (int x = 0; x < 96; x++) ragged[y * 96 + x] = in[y * 96 + x] * 3;
  for (int i = 0; i < 64 * 96 - 5; i++) out[i] += ragged[i] + ragged[64 * 96 - 1 - i];
}

int main(void) {
  unsigned sum = 0;
  for (volatile int i = 0; i < 64 * 96; i++) in[i] = i * 37 % 251;
  edges();
  mirrored();
  for (volatile int i = 0; i < 64 * 96; i++) sum = sum * 31 + out[i];
  printf("%u\n", sum);
  return 0;
}
