// Lim and Lam, successive over-relaxation: no independent
// partitions, but two time partitions, i and i + j, so it can be tiled and
// pipelined.
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, int m, double x[n + 3]) {
#pragma scop
  for (int i = 0; i <= m; i++)
    for (int j = 0; j <= n; j++)
      x[j + 1] = (x[j] + x[j + 1] + x[j + 2]) / 3.0;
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
  size_t x_count = (size_t)(n + 3);
  double *x = filled(x_count, 1);
  kernel(n, m, x);
  unsigned long long hash = 14695981039346656037ull;
  hash = mix(hash, x, x_count);
  printf("%016llx\n", hash);
  free(x);
  return 0;
}
