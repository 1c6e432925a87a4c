// beside: probe.h
// The process ends with the last thread of its own.
#include <pthread.h>
#include "probe.h"
enum { N = 1200 };
KERNEL void turn(int n, const float *restrict a, float *restrict b) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) b[y * n + x] = a[y * n + x] * 3;
}
static void *run(void *unused) {
  float *out = noise(N * N);
  turn(N, noise(N * N), out);
  printf("%x\n", hash(out, sizeof *out * N * N));
  return unused;
}
int main(void) {
  pthread_t thread;
  run(0);
  pthread_create(&thread, 0, run, 0);
  pthread_exit(0);
}
