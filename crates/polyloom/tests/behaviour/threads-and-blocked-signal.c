// prints: saved 49394ca3
// output-has: omp parallel for
// No idle worker takes a signal that the program blocks after the kernel has run.
#include <signal.h>
#include <unistd.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned hash(const void *p, size_t n) {
  unsigned h = 1;
  for (size_t i = 0; i < n; i++) h = h * 31 + ((const unsigned char *)p)[i];
  return h;
}
static float *noise(size_t n) {
  static unsigned s = 1;
  float *p = malloc(n * sizeof *p);
  for (size_t i = 0; i < n; i++) p[i] = ((s = s * 1664525u + 1013904223u) >> 8) % 2001 / 1000.f - 1;
  return p;
}

void twice(int n, const float *restrict a, float *restrict b) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) b[y * n + x] = a[y * n + x] * 2;
}

int main(void) {
  float *b = noise(1210000);
  twice(1100, noise(1210000), b);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGTERM);
  sigprocmask(SIG_BLOCK, &set, NULL); /* while the result is saved */
  kill(getpid(), SIGTERM);
  usleep(100000);
  printf("saved %x\n", hash(b, sizeof(float) * 1210000));
}
