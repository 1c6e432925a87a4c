// Bondhugula and Cohen: heat equation on a torus. Time tiling needs a cut
// across each axis and the far halves reversed.
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, int steps, double u[2][n + 1][n + 1]) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        u[(t + 1) % 2][i][j] = 0.5 * u[t % 2][i][j] +
                               0.125 * (u[t % 2][i == 0 ? n - 1 : i - 1][j] +
                                        u[t % 2][i == n - 1 ? 0 : i + 1][j] +
                                        u[t % 2][i][j == 0 ? n - 1 : j - 1] +
                                        u[t % 2][i][j == n - 1 ? 0 : j + 1]);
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
  int steps = argc > 2 ? atoi(argv[2]) : n / 2 + 2;
  if (steps < 0)
    return 2;
  size_t u_count = (size_t)2 * (n + 1) * (n + 1);
  double (*u)[n + 1][n + 1] = filled(u_count, 1);
  kernel(n, steps, u);
  unsigned long long hash = 14695981039346656037ull;
  hash = mix(hash, u, u_count);
  printf("%016llx\n", hash);
  free(u);
  return 0;
}
