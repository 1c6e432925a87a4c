// Verdoolaege et al. on regularity, Fig. 3: 2n - 1 computed values of a are live as written, 2
// after the placement of Fig. 4. The figure never sets row 0 of a; here it is
// set before the region.
// kept-under: memory
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, double in[n + 1][n + 1], double b[n + 1][n + 2]) {
  double a[n + 1][n + 1];
  for (int j = 1; j <= n; j++)
    a[0][j] = 0.0;
#pragma scop
  for (int i = 1; i <= n; i++)
    for (int j = 1; j <= n - i + 1; j++)
      a[i][j] = in[i][j] + a[i - 1][j];
  for (int p = 1; p <= n; p++)
    b[p][1] = a[n - p + 1][p] - 0.5 * a[n - p][p];
  for (int k = 1; k <= n; k++)
    for (int l = 1; l <= k; l++)
      b[k][l + 1] = 0.75 * b[k][l] + 1.0;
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
  size_t in_count = (size_t)(n + 1) * (n + 1);
  double (*in)[n + 1] = filled(in_count, 1);
  size_t b_count = (size_t)(n + 1) * (n + 2);
  double (*b)[n + 2] = filled(b_count, 1001);
  kernel(n, in, b);
  unsigned long long hash = 14695981039346656037ull;
  hash = mix(hash, b, b_count);
  printf("%016llx\n", hash);
  free(in);
  free(b);
  return 0;
}
