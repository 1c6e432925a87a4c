// A helper's static variables are arrays of the model that only its calls touch.
// options: --scheduler pluto --thread-work 0
// options: --at-any-size --thread-work 0
// sizes: 0 1 37
// optimized-in: convert
// report-has: curve::table
// report-has: the static `scratch` may be reached under other names
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int channels = 3;

void curve(const unsigned char pixel[3], short out[3]) {
  static short table[256], gain;
  if (!pixel) {
    for (int v = 0; v < 256; v++) table[v] = (short)(v * v / 7);
    gain++;
    return;
  }
  for (int c = 0; c < channels; c++) out[c] = (short)(table[pixel[c]] + gain);
}

void convert(int n, unsigned char (*in)[40][3], short (*out)[40][3]) {
  // The helper must not see these.
  int table = 1, gain = 2;
  for (int x = 0; x < n; x += table)
    for (int y = 0; y < n - gain; y++) curve(in[y][x], out[y][x]);
}

// Its calls must keep their order.
static void number(int *to) {
  static int next;
  *to = next++;
}

void enumerate(int n, int ids[40][40]) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) number(&ids[y][x]);
}

static int *latest;

static int remembered(int v) {
  static int scratch[2];
  latest = scratch;
  return v + scratch[0];
}

void aliased(int n, int *out) {
  for (int i = 0; i < n; i++) out[i] = remembered(i);
}

int main(int argc, char **argv) {
  static unsigned char in[40][40][3];
  static short out[40][40][3];
  static int ids[40][40];
  int n = argc > 1 ? atoi(argv[1]) : 9;
  for (int e = 0; e < 4800; e++) in[e / 120][e / 3 % 40][e % 3] = (unsigned char)(e * 37);
  uint32_t sum = 0;
  for (int round = 0; round < 2; round++) {
    curve(0, 0);
    convert(n, in, out);
    enumerate(n, ids);
    aliased(n, ids[39]);
    for (int e = 0; e < 4800; e++) sum = sum * 31 + out[e / 120][e / 3 % 40][e % 3] + ids[e / 120][e % 40];
  }
  printf("%u %d\n", sum, latest != 0);
  return 0;
}
