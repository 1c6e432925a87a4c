/* A product, whose packed operands would need a large buffer and much code. */
void *malloc(__SIZE_TYPE__); void free(void *);
void mm(int n, float *restrict c, const float *restrict a, const float *restrict b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
