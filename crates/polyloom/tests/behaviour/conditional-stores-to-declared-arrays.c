// beside: probe.h
// optimized-in: lower
// optimized-in: relax
// A store under a test stays under it, in a declared array too, and in a total.
#include <sys/mman.h>
#include "probe.h"
enum { N = 1024, PAGE = 65536 };
static float grid[N][N] __attribute__((aligned(PAGE)));
static unsigned char bytes[N][2 * N] __attribute__((aligned(PAGE)));
static int best[16 * N] __attribute__((aligned(PAGE)));

KERNEL void lower(int n, const float *restrict b) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++)
      if (b[y * n + x] < grid[y][x]) grid[y][x] = b[y * n + x];
}
KERNEL void clip(int n) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < 2 * n; x++)
      if (bytes[y][x] > 200) bytes[y][x] -= 7;
}
KERNEL void relax(int n, const int *restrict cost) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      if (cost[i * n + j] < best[j]) best[j] = cost[i * n + j];
}

int main(void) {
  float *b = calloc(N * N, sizeof *b);
  b[3] = -1, bytes[0][5] = 255;
  if (mprotect((char *)grid + PAGE, sizeof grid - PAGE, PROT_READ) || mprotect(best, sizeof best, PROT_READ) ||
      mprotect((char *)bytes + PAGE, sizeof bytes - PAGE, PROT_READ))
    return 1;
  lower(N, b);
  clip(N);
  relax(N, calloc(N * N, sizeof(int)));
  printf("%g %d %d\n", grid[0][3], bytes[0][5], best[9]);
}
