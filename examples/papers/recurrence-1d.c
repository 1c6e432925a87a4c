// Pouchet: one flow and one anti dependence, both of distance 1.
// The schedule i is legal, -i is not.
// kept-under: auto memory
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, double a[n + 1]) {
#pragma scop
  for (int i = 1; i < n; i++)
    a[i] = a[i - 1] + a[i] + a[i + 1];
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
  size_t a_count = (size_t)(n + 1);
  double *a = filled(a_count, 1);
  kernel(n, a);
  unsigned long long hash = 14695981039346656037ull;
  hash = mix(hash, a, a_count);
  printf("%016llx\n", hash);
  free(a);
  return 0;
}
