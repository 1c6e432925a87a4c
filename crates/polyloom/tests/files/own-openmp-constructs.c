// options: --scheduler pluto --thread-work 0
// options: --at-any-size --thread-work 0
// options: --goal memory
// sizes: 1 2 37
// expect: preserved
// optimized-in: blocks
// output-has: #pragma omp parallel for collapse(2) if (n > 1)
// output-lacks: each thread finds
// output-lacks: pl_start_team
// report-lacks: `seen` is contracted
// The nests inside constructs that stay are regions, which start no threads. No loop here can be
// taken in shares, and what the threads have in common is no temporary.
#include <stdio.h>
#include <stdlib.h>

static float a[4][37][37], b[4][37][37];

static void blocks(int n) {
#pragma omp parallel for collapse(2) if (n > 1)
  for (int p = 0; p < 2; p++)
    for (int q = 0; q < 2; q++) {
      float own[37][37];
      for (int x = 0; x < n; x++)
        for (int y = 0; y < n; y++) own[y][x] = 2 * a[2 * p + q][y][x];
      for (int x = 0; x < n; x++)
        for (int y = 0; y < n; y++) b[2 * p + q][y][x] += own[y][x];
    }
}

static int schedules(int n) {
  int last = -1;
#pragma omp parallel for firstprivate(last) lastprivate(last)
  for (int p = 0; p < 4; p++)
    for (int x = 0; x < n; x++)
      for (int y = 1; y < n; y++) a[p][y][x] += a[p][y - 1][x] / 2, last = p + x;
#pragma omp parallel
#pragma omp for schedule(static, 1)
  for (int p = 0; p < 4; p++)
    for (int x = 0; x < n; x++)
      for (int y = 1; y < n; y++) b[p][y][x] += b[p][y - 1][x] / 2;
  return last;
}

/* Each thread reads the `seen` and `rounds` of the one before it, and nothing reads them later. */
static void turns(int n) {
  int seen[37][37] = {{0}}, rounds = 0;
#pragma omp parallel
#pragma omp critical
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) a[0][y][x] += ++seen[y][x] + rounds++ % 3;
}

/* The new loops may not name `half`, from which `width` comes. */
static void hidden(int n) {
  int half = n / 2;
  const int width = 2 * half;
#pragma omp parallel default(none) shared(a, b) firstprivate(width)
#pragma omp sections
  {
#pragma omp section
    for (int x = 0; x < width; x++)
      for (int y = 0; y < width; y++) a[1][y][x] *= 3;
#pragma omp section
    {
#pragma omp task
      for (int x = 0; x < width; x++)
        for (int y = 0; y < width; y++) b[1][y][x] *= 3;
    }
  }
#pragma omp parallel private(half)
#pragma omp single
  for (int x = 0; x < width; x++)
    for (int y = 0; y < width; y++) a[2][y][x] -= 1;
}

/* `second` leads into the original `rows`, which the task has copied. */
static void copied(int n) {
  float rows[40] = {1, 2, 3};
  float *const second = rows + 1;
#pragma omp task firstprivate(rows)
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) rows[y + 1] += x, b[3][y][x] += second[y];
#pragma omp taskwait
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 37;
  for (volatile int i = 0; i < 4 * 37 * 37; i++) a[i / 1369][i / 37 % 37][i % 37] = i % 13;
  blocks(n);
  printf("%d\n", schedules(n));
  turns(n);
  hidden(n);
  copied(n);
  for (volatile int i = 0; i < 4 * 37 * 37; i++)
    printf("%a %a\n", a[i / 1369][i / 37 % 37][i % 37], b[i / 1369][i / 37 % 37][i % 37]);
}
