// flags: -fno-builtin-malloc
// beside: probe.h
// report-has: `second` is contracted
// report-has: `doubled` is contracted
// Stages that free one image before they allocate the next need no more room than they did.
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>
#include "probe.h"
enum { N = 1200 };
#define ROWS(margin) \
  for (int y = margin; y < n - margin; y++) \
    for (int x = 0; x < n; x++)
#define BLUR(to, from) to[y * n + x] = from[(y - 1) * n + x] + from[(y + 1) * n + x]

KERNEL int checked(int n, const float *in, float *out) {
  float *third = NULL, *first = malloc(sizeof(float) * n * n);
  if (!first) return -1;
  ROWS(0) first[y * n + x] = in[y * n + x] * 2;
  float *second = malloc(sizeof(float) * n * n);
  if (!second) {
    free(first), free(third);
    return -2;
  }
  ROWS(1) BLUR(second, first);
  free(first);
  third = malloc(sizeof(float) * n * n);
  if (!third) return free(second), -3;
  ROWS(2) BLUR(third, second);
  free(second);
  ROWS(3) BLUR(out, third);
  free(third);
  return 0;
}
KERNEL float *consumes(int n, float *in) {
  float *doubled = malloc(sizeof *doubled * n * n);
  ROWS(0) doubled[y * n + x] = in[y * n + x] * 2;
  free(in);
  float *out = calloc(n * n, sizeof *out);
  ROWS(1) BLUR(out, doubled);
  free(doubled);
  return out;
}
/* Only the handler reads what the first loop leaves in `count`. */
KERNEL int counts(int n, const float *in, float *out) {
  int count;
  for (count = 0; count < n; count++)
    for (int y = 0; y < n; y++) out[y * n + count] = in[y * n + count] + 1;
  fflush(stdout);
  float *sums = malloc(sizeof(float) * n * n);
  if (!sums) return -1;
  ROWS(1) BLUR(sums, in);
  float *absurd = malloc((size_t)n << 50);
  if (!absurd) return free(sums), count;
  ROWS(2) BLUR(absurd, sums);
  free(sums);
  ROWS(3) BLUR(out, absurd);
  return fwrite(absurd, 1, 0, stdout);
}

/* Leaves room for so many halves of an image. */
static void leave(int halves) {
  struct rlimit limit;
  unsigned long pages;
  FILE *usage = fopen("/proc/self/statm", "r");
  if (!usage || fscanf(usage, "%lu", &pages) != 1 || fclose(usage) || getrlimit(RLIMIT_AS, &limit)) exit(2);
  limit.rlim_cur = pages * getpagesize() + halves * sizeof(float[N][N]) / 2;
  setrlimit(RLIMIT_AS, &limit);
}

int main(void) {
  float *in = noise(N * N), *out = noise(N * N);
  volatile int n = N;
  mallopt(M_MMAP_THRESHOLD, 1 << 16);
  for (int halves = 5; halves < 50; halves += 40) {
    leave(halves);
    const int status = checked(n, in, out);
    leave(halves - 2);
    out = consumes(n, out);
    printf("%d %x\n", status, hash(out, sizeof(float[N][N])));
  }
  printf("%d\n", counts(n, in, out));
}
