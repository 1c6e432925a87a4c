// flags: -std=c23
// toolchain: clang-openmp
// options: --scheduler pluto
// sizes: 0 1 70
// expect: optimized refused
// report-has: an OpenMP directive is written as an attribute
// The keywords, literals and declarations that C23 adds.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int N = 70, PAIR = 2, ADDRESSED = 3;
static_assert(N > 1);
enum level : uint8_t { LOW = 0b0000'0011, HIGH = 0xF'F };
enum : unsigned long { WIDE = 1 };
alignas(64) static float a[N][N];
static enum level levels[N][N];

[[nodiscard]] static bool is_even(int i, [[maybe_unused]] int unused) { return i % 2 == 0; }

static void fill(int n, const float *restrict bias, int) {
  constexpr float scale = 1'000.5f;
  static_assert(sizeof(enum level) == 1);
  if (n > N) goto done;
#pragma scop
  for (auto j = 0; j < n; j++)
    for (typeof(n) i = 0; i < n; i++) {
      static_assert(HIGH == 255);
      float pair[PAIR] = {}, weights[PAIR] = {1, ADDRESSED};
      const auto half = scale / 2;
      typeof_unqual(half) sum = half;
      bool flag = is_even(i, j) ? true : false;
      if (bias != nullptr) pair[1] = bias[j];
      sum += pair[0] + pair[1] * weights[1];
      a[i][j] = sum + flag;
      levels[i][j] = HIGH + LOW + i;
    }
#pragma endscop
done:
  unsigned _BitInt(7) small = 3;
  a[0][0] += small + WIDE + *&ADDRESSED;
}

static void shared(int n) {
#pragma scop
  [[omp::directive(parallel for)]] for (int i = 0; i < n; i++) a[i][1]++;
#pragma endscop
}

int main(int argc, char **argv) {
  auto n = argc > 1 ? atoi(argv[1]) : 0;
  float bias[N] = {1, 2, 3};
  fill(n, nullptr, 0);
  fill(n / 2, bias, 0);
  shared(n);
  double sum = 0;
  for (int i = 0; i < N * N; i++) sum += a[i / N][i % N] * (i % 11) + levels[i / N][i % N];
  printf("%a\n", sum);
}
