// Another build reads, shares or reuses a temporary through a macro, a function or a loop of its own.
// build-flags: -DDEBUG
// may-stop: yes
// optimized-in: dumped
// optimized-in: pooled
// optimized-in: discarded
// optimized-in: repeated
#include <stdio.h>
#include <stdlib.h>

static float pool[200 * 200];

#ifdef DEBUG
#define DUMP() printf("tmp %g ", tmp[777])
#define SHOW(x) printf("%g ", t##x[777])
#define KIND union
#define GET(n) pool
#define PUT(p) (void)(p)
static void discard(float *q) { printf("%g ", q[777]); free(q); }
#else
#define DUMP()
#define SHOW(x)
#define KIND struct
#define GET(n) malloc(n)
#define PUT(p) free(p)
static void discard(float *p) { free(p); }
#endif

void dumped(int n, const float *in, float *out) {
  float *tmp = malloc(sizeof *tmp * n * n);
  fputs("go ", stdout);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  fputs("done ", stdout);
  DUMP();
  free(tmp);
}

void pasted(int n, const float *in, float *out) {
  float *tmp = malloc(sizeof *tmp * n * n);
  fputs("go ", stdout);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  fputs("done ", stdout);
  SHOW(mp);
  free(tmp);
}

typedef KIND { float p[200][200], q[200][200]; } grids;
static grids g;

void overlaid(int n, const float *in, float *out) {
  for (int i = 0; i < n * n; i++) g.p[i / n][i % n] = in[i];
  fputs("go ", stdout);
  for (int x = 1; x < n; x++)
    for (int y = 0; y < n - 1; y++) g.q[y][x] += g.p[y + 1][x - 1] * 0.5f;
  fputs("done ", stdout);
  out[0] = g.q[50][50];
}

void pooled(int n, const float *in, float *out) {
  float *tmp = GET(sizeof *tmp * n * n);
  fputs("go ", stdout);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  fputs("done ", stdout);
  PUT(tmp);
}

void discarded(int n, const float *in, float *out) {
  float *tmp = malloc(sizeof *tmp * n * n);
  fputs("go ", stdout);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] = in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  fputs("done ", stdout);
  discard(tmp);
}

void repeated(int n, const float *in, float *out) {
  float *tmp = calloc((size_t)n * n, sizeof *tmp);
#ifdef DEBUG
  for (int round = 0; round < 2; round++) {
#endif
  fputs("go ", stdout);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y * n + x] += in[y * n + x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y * n + x] = tmp[(y - 1) * n + x] + tmp[(y + 1) * n + x];
  fputs("done ", stdout);
#ifdef DEBUG
  }
#endif
  free(tmp);
}

static unsigned hash(const void *p, size_t n) {
  unsigned h = 1;
  while (n--) h = h * 31 + ((const unsigned char *)p)[n];
  return h;
}

static float in[200 * 200], out[200 * 200];

int main(void) {
  void (*kernels[])(int, const float *, float *) = {
    dumped, pasted, overlaid, pooled, discarded, repeated
  };
  for (int i = 0; i < 200 * 200; i++) in[i] = i % 7 - 4 + i % 11 / 9.0;
  for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    kernels[k](200, in, out);
    printf("%x\n", hash(out, sizeof out));
  }
  printf("%g\n", pool[777]);
}
