// A guess at the "locality" kernel, which Pouchet names but does
// not define: ten schedule coefficients, two of them forced to 1.
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, int m, double a[n + m + 1], double b[m + 1],
            double c[m + 1]) {
#pragma scop
  for (int i = 0; i <= n; i++)
    for (int j = 0; j <= m; j++) {
      b[j] = a[j] + i;
      c[j] = a[j + n] - i;
    }
#pragma endscop
}

static void *filled(size_t count, unsigned seed) {
  double *data = malloc(count * sizeof *data);
  if (!data)
    exit(2);
  for (size_t i = 0; i < count; i++) {
    seed = seed * 1664525u + 1013904223u;
    data[i] = (seed >> 16) / 65536.0 + 0.25;
  }
  return data;
}

static unsigned long long mix(unsigned long long hash, const void *data,
                              size_t count) {
  const unsigned char *bytes = data;
  for (size_t i = 0; i < count * sizeof(double); i++)
    hash = (hash ^ bytes[i]) * 1099511628211ull;
  return hash;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 9;
  if (n < 0)
    return 2;
  int m = argc > 2 ? atoi(argv[2]) : n + 2;
  if (m < 0)
    return 2;
  size_t a_count = (size_t)(n + m + 1);
  double *a = filled(a_count, 1);
  size_t b_count = (size_t)(m + 1);
  double *b = filled(b_count, 1001);
  size_t c_count = (size_t)(m + 1);
  double *c = filled(c_count, 2001);
  kernel(n, m, a, b, c);
  unsigned long long hash = 14695981039346656037ull;
  hash = mix(hash, b, b_count);
  hash = mix(hash, c, c_count);
  printf("%016llx\n", hash);
  free(a);
  free(b);
  free(c);
  return 0;
}
