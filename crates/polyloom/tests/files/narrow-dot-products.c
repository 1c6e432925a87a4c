// options: --thread-work 0
// sizes: 0 1 9 300
// expect: optimized
// report-has: threaded
// report-lacks: jammed
// The compiler vectorizes a sum of 16-bit products as written, so the loops keep their order.
#include <stdio.h>
#include <stdlib.h>

static short signal[600], taps[300];
static int filtered[300];

static void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    int sum = 0;
    for (int k = 0; k < n; k++)
      sum += taps[k] * signal[i + k];
    filtered[i] = sum;
  }
#pragma endscop
}

int main(int argc, char **argv) {
  unsigned hash = 0;
  for (int i = 0; i < 600; i++)
    signal[i] = (short)(i * 37 % 211), taps[i / 2] = (short)(i % 19 - 9);
  kernel(argc > 1 ? atoi(argv[1]) : 0);
  for (int i = 0; i < 300; i++)
    hash = hash * 31 + (unsigned)filtered[i];
  printf("%u\n", hash);
  return 0;
}
