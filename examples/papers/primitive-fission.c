// Lim and Lam, fission: one loop whose two statements may be given
// a loop each.
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, double x[n + 1], double y[n + 1], double z[n + 1]) {
#pragma scop
  for (int i = 1; i <= n; i++) {
    y[i] = z[i] + 1.0;
    x[i] = 3.0 * y[i];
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
  size_t x_count = (size_t)(n + 1);
  double *x = filled(x_count, 1);
  size_t y_count = (size_t)(n + 1);
  double *y = filled(y_count, 1001);
  size_t z_count = (size_t)(n + 1);
  double *z = filled(z_count, 2001);
  kernel(n, x, y, z);
  unsigned long long hash = 14695981039346656037ull;
  hash = mix(hash, x, x_count);
  hash = mix(hash, y, y_count);
  printf("%016llx\n", hash);
  free(x);
  free(y);
  free(z);
  return 0;
}
