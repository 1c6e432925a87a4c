// toolchain: gcc-openmp
// beside: images.h
// flags: -fPIC
// build-flags: -Wl,--defsym=at=other_at
// optimized-in: calls_hidden
// optimized-in: calls_pushed
// optimized-in: calls_inline
// Under -fPIC, gcc lets an exported function be replaced, unless it is `inline` or has a visibility.
#include "images.h"

float at(const float *m, int i) { return m[i]; }
float other_at(const float *m, int i) { return 2 * m[i]; }

__attribute__((visibility("hidden"))) float hidden(const float *m, int i) { return m[i]; }
#pragma GCC visibility push(protected)
float pushed(const float *m, int i) { return m[i]; }
#pragma GCC visibility pop
inline float inlined(const float *m, int i) { return m[i]; }
extern float inlined(const float *m, int i);

#define PRODUCT(read) \
  for (int i = 0; i < n; i++) \
    for (int j = 0; j < n; j++) \
      for (int k = 0; k < n; k++) c[i * n + j] += read(a, i * n + k) * read(a, k * n + j)

KEEP void calls_exported(int n, float *restrict c, const float *a) { PRODUCT(at); }
KEEP void calls_hidden(int n, float *restrict c, const float *a) { PRODUCT(hidden); }
KEEP void calls_pushed(int n, float *restrict c, const float *a) { PRODUCT(pushed); }
KEEP void calls_inline(int n, float *restrict c, const float *a) { PRODUCT(inlined); }

int main(void) {
  float *in = noise(200), *out = noise(200);
  calls_exported(200, out, in);
  calls_hidden(200, out, in);
  calls_pushed(200, out, in);
  calls_inline(200, out, in);
  show(200, out);
}
