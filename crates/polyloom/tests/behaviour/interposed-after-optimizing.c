// toolchain: gcc-openmp
// beside: images.h
// build-flags: -fPIC -Wl,--defsym=at=other_at,--defsym=look_at=other_look_at,--defsym=flip=other_flip
// optimized-in: calls
// optimized-in: lends
// output-has: the steps that only compute
// Output that was made for a program and is built for a shared library runs the original loops
// wherever it relies on the body of an exported function.
#include "images.h"

float at(const float *m, int i) { return m[i]; }
float other_at(const float *m, int i) { return 2 * m[i]; }

KEEP void calls(int n, float *restrict c, const float *a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += at(a, i * n + k) * at(a, k * n + j);
}

static float *kept;
void look_at(float *p) { (void)p; }
void other_look_at(float *p) { kept = p; }

KEEP void lends(int n, const float *in, float *out) {
  float *t = malloc(sizeof *t * n * n);
  look_at(t);
  EACH(n) t[y * n + x] = in[y * n + x] * 2;
  BLUR(n, out, t);
}

#define N 1200
static double front[N][N], back[N][N], (*cur)[N] = front, (*next)[N] = back;
static int last_step = 20;
void flip(void) { double (*t)[N] = cur; cur = next; next = t; }
void other_flip(void) { double (*t)[N] = cur; cur = next; next = t; last_step--; }

KEEP void steps(void) {
  for (int t = 0; t < last_step; t++) {
    for (int i = 1; i < N - 1; i++)
      for (int j = 1; j < N - 1; j++)
        next[i][j] = 0.25 * (cur[i - 1][j] + cur[i + 1][j] + cur[i][j - 1] + cur[i][j + 1]);
    flip();
  }
}

int main(void) {
  float *in = noise(600), *out = noise(600);
  calls(200, out, in);
  show(200, out);
  lends(600, in, out);
  show(600, kept);
  front[5][5] = 1;
  steps();
  printf("%d %a\n", last_step, cur[5][5]);
}
