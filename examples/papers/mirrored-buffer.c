// Verdoolaege et al. on regularity, Fig. 1: the second loop reads a temporary backwards.
// Reversing either loop lets them fuse and shrinks the temporary to one value.
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, double out[n + 1]) {
  double tmp[n + 1];
#pragma scop
  for (int i = 0; i <= n; i++)
    tmp[i] = 0.5 * i * i + 1.0;
  for (int i = 0; i <= n; i++)
    out[i] = tmp[n - i];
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
  size_t out_count = (size_t)(n + 1);
  double *out = filled(out_count, 1);
  kernel(n, out);
  unsigned long long hash = 14695981039346656037ull;
  hash = mix(hash, out, out_count);
  printf("%016llx\n", hash);
  free(out);
  return 0;
}
