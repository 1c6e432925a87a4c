// prints: child finished
// output-has: omp parallel for
// A program without threads of its own runs the kernel, forks, and runs it again in the child.
#include <sys/wait.h>
#include <unistd.h>
#include <stdio.h>
#include <stdlib.h>

static float *noise(size_t n) {
  static unsigned s = 1;
  float *p = malloc(n * sizeof *p);
  for (size_t i = 0; i < n; i++) p[i] = ((s = s * 1664525u + 1013904223u) >> 8) % 2001 / 1000.f - 1;
  return p;
}

void product(int n, const float *a, const float *b, float *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
      c[i * n + j] = s;
    }
}

int main(void) {
  float *a = noise(160000), *b = noise(160000), *c = noise(160000);
  product(400, a, b, c);
  if (fork() == 0) {
    alarm(3);
    product(400, b, a, c);
    _exit(c[5] == 1e9f);
  }
  int status;
  wait(&status);
  puts(WIFEXITED(status) ? "child finished" : "child hung");
}
