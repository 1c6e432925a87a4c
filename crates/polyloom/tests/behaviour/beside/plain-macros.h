#pragma once
#ifndef LEVEL
#define LEVEL 0
#endif
#ifdef __cplusplus
extern "C" {
#endif
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif

#define CAT(a, b) a##b
#define HALF(x) CAT(x, .5f)
#define REAL(x) x##.0f
#define CALL(f, ...) f(1, ##__VA_ARGS__)

static inline float times(int u, float x, float y) { return u * x * y; }

static inline float at(const float *a, int n, int y, int x) {
#if LEVEL < 2
  /* Nothing is traced. */
#elif defined SANITIZED
  abort();
#else
  puts("at");
#endif
  return a[y * n + x];
}

#pragma push_macro("K")
#undef K
#define K 7
static inline float raised(const float *a, int n, int y, int x) { return a[y * n + x] + K; }
#pragma pop_macro("K")

#ifdef __cplusplus
}
#endif
