// options: --vectorize always
// sizes: 0 1 9 45 200
// optimized-in: greens
// output-lacks: offer_lanes
// Every other pixel of four shorts is loaded as whole vectors, in an array that ends at an unmapped page.
// A comparison that picks one of two elements becomes a choice, unless it picks the one to store.
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

typedef unsigned short pixel[4];

__attribute__((noinline)) void greens(int n, int hue, int *restrict out, pixel *restrict row) {
  for (int x = 0; x < n; x++) {
    int offer[2];
    offer[0] = row[2 * x][1] * 3 + row[2 * x][hue];
    offer[1] = row[2 * x][3] - row[2 * x][hue] / 4;
    out[x] = offer[offer[1] < offer[0]];
  }
}

__attribute__((noinline)) void thirds(int n, int *restrict out, const unsigned char *restrict bytes) {
  for (int x = 0; x < n; x++) out[x] += bytes[12 * x + 11] > 90 ? bytes[12 * x + 9] : 7;
}

__attribute__((noinline)) int tally(int n, const int *values) {
  int counts[2] = {0, 0};
  for (int x = 0; x < n; x++) counts[values[x] > 500] += x;
  return counts[0] - 3 * counts[1];
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 45, *out = calloc(n + 1, sizeof *out);
  unsigned char *pages = mmap(0, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  unsigned char *end = pages + (1 << 16);
  unsigned sum = 0;
  mprotect(end, 1 << 16, PROT_NONE);
  for (volatile int i = 0; i < 1 << 16; i++) pages[i] = i * 37 % 251;
  for (volatile int hue = 0; hue < 4; hue++) {
    greens(n, hue, out, (pixel *)end - (n ? 2 * n - 1 : 0));
    thirds(n, out, end - 12 * n);
    for (volatile int x = 0; x < n; x++) sum = sum * 31 + out[x];
  }
  printf("%u %d\n", sum, tally(n, out));
  free(out);
  return 0;
}
