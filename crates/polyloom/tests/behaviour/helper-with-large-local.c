// prints: 87b551bf
// optimized-in: scores
// The caller has a 64 MB stack for the helper's 12 MB array, and an OpenMP worker has 8 MB.
#include <pthread.h>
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

__attribute__((noinline)) static float score(int n, float seed) {
  float work[n];
  for (int i = n - 1; i >= 0; i -= 1000) work[i] = seed * i;
  if (seed > 5) return 0;
  return work[n - 1 - 1000 * (int)(100 + 50 * seed)];
}

void scores(int count, int n, const float *restrict seed, float *restrict out) {
  for (int i = 0; i < count; i++) out[i] = score(n, seed[i]);
}

static void *job(void *out) { scores(4096, 3000000, noise(4096), out); return NULL; }

int main(void) {
  static float out[4096];
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 20);
  pthread_create(&thread, &attributes, job, out);
  pthread_join(thread, NULL);
  printf("%x\n", hash(out, sizeof out));
}
