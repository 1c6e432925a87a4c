// Pouchet offers this nest as having no 1-d schedule, yet 3t + i +
// j is one. Unsigned elements keep the growing sums well defined.
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, int steps, unsigned a[n + 1][n + 1]) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        a[i][j] = a[i - 1][j - 1] + a[i + 1][j] + a[i][j + 1];
#pragma endscop
}

static void *filled(size_t count, unsigned seed) {
  unsigned *data = malloc(count * sizeof *data);
  if (!data)
    exit(2);
  for (size_t i = 0; i < count; i++) {
    seed = seed * 1664525u + 1013904223u;
    data[i] = seed >> 8;
  }
  return data;
}

static unsigned long long mix(unsigned long long hash, const void *data,
                              size_t count) {
  const unsigned char *bytes = data;
  for (size_t i = 0; i < count * sizeof(unsigned); i++)
    hash = (hash ^ bytes[i]) * 1099511628211ull;
  return hash;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 9;
  if (n < 0)
    return 2;
  int steps = argc > 2 ? atoi(argv[2]) : n / 2 + 2;
  if (steps < 0)
    return 2;
  size_t a_count = (size_t)(n + 1) * (n + 1);
  unsigned (*a)[n + 1] = filled(a_count, 1);
  kernel(n, steps, a);
  unsigned long long hash = 14695981039346656037ull;
  hash = mix(hash, a, a_count);
  printf("%016llx\n", hash);
  free(a);
  return 0;
}
