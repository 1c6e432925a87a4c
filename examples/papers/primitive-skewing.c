// Lim and Lam, skewing, with the lower bound of j repaired: the n
// diagonals i - j = 0 .. n - 1 are independent.
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, int m, double z[n + m + 1][m + 1]) {
#pragma scop
  for (int i = 1; i <= n + m - 1; i++)
    for (int j = (i - n + 1 > 1 ? i - n + 1 : 1); j <= (i < m ? i : m); j++)
      z[i][j] = 0.75 * z[i - 1][j - 1] + 1.0;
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
  size_t z_count = (size_t)(n + m + 1) * (m + 1);
  double (*z)[m + 1] = filled(z_count, 1);
  kernel(n, m, z);
  unsigned long long hash = 14695981039346656037ull;
  hash = mix(hash, z, z_count);
  printf("%016llx\n", hash);
  free(z);
  return 0;
}
