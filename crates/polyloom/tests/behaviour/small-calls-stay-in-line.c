// output-has: PL_OUT_OF_LINE void $(int n, float a[n][n]
// output-has: PL_OUT_OF_LINE const float * $(
// output-count: 2 static PL_OUT_OF_LINE
// Large calls go to a copy of the function, unless anything could tell the two apart.
#include <stdio.h>
#include <stdlib.h>

#ifdef PROFILE
#define COUNT() static int calls; printf("%d\n", ++calls)
#else
#define COUNT() (void)0
#endif
#define PRODUCT(c, a, n) \
  for (int i = 0; i < (int)n; i++) \
    for (int j = 0; j < (int)n; j++) \
      for (int k = 0; k < (int)n; k++) c[i * n + j] += a[i * n + k] * a[k * n + j]

__attribute__((noinline))
void plain(int n, float a[n][n], float c[restrict n][n]) {
  if (n == 2) return;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * a[k][j];
  puts("plain");
}

static inline const float *with_result(size_t n, const float *a, float *restrict c) {
  if (!c) goto end;
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++)
      for (size_t k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * a[k * n + j];
end:
  puts("with result");
  return a + 1;
}

static void with_state(int n, const float *a, float *restrict c) {
  static int calls;
  printf("%d\n", ++calls);
  PRODUCT(c, a, n);
}

static void with_name(int n, const float *a, float *restrict c) {
  puts(__func__);
  PRODUCT(c, a, n);
}

static void with_state_in_another_build(int n, const float *a, float *restrict c) {
  COUNT();
  puts("counted");
  PRODUCT(c, a, n);
}

static void recursive(int n, const float *a, float *restrict c) {
  if (n > 50) recursive(n / 2, a, c);
  PRODUCT(c, a, n);
}

static int lengths;
static void with_effect_in_a_length(int n, const float *a, float *restrict c, char (*unused)[++lengths]) {
  (void)unused;
  PRODUCT(c, a, n);
}

static void with_large_frame(int n, const float *a, float *restrict c) {
  char text[1 << 16];
  snprintf(text, sizeof text, "%d", n);
  puts(text);
  PRODUCT(c, a, n);
}

static void with_growing_size(int n, const float *a, float *restrict c) {
  if (printf("%d\n", n) == 2) n *= 10;
  PRODUCT(c, a, n);
}

static float a[130 * 130], c[130 * 130];

int main(void) {
  const int sizes[] = {1, 2, 9, 130, 3, 97};
  for (volatile int i = 0; i < 130 * 130; i++) a[i] = i % 7;
  for (volatile int call = 0; call < 6; call++) {
    const int n = sizes[call];
    plain(n, (void *)a, (void *)c);
    printf("%g %g\n", *with_result(n, a, c), *with_result(-1, a, NULL));
    with_state(n, a, c);
    with_name(n, a, c);
    with_state_in_another_build(n, a, c);
    recursive(n, a, c);
    with_effect_in_a_length(n, a, c, NULL);
    with_large_frame(n, a, c);
    with_growing_size(n, a, c);
    volatile double sum = 0;
    for (int i = 0; i < 130 * 130; i++) sum += c[i];
    printf("%a %d %d\n", sum, lengths, __LINE__);
  }
}
