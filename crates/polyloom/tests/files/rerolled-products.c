// Products that are unrolled and tiled in the source get the plan of the plain one.
// options: --at-any-size --serial
// sizes: 0 1 8 37
// expect: preserved
// output-count: 6 register-blocked
#include <stdio.h>
#include <stdlib.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define KERNEL(name) void name(int n, int t, float *c, float *a, float *b)

KERNEL(array_of_sums) {
  const int group = 8;
  int whole = n - n % group;
  for (int first = 0; first < whole; first += group)
    for (int u = 0; u < n; u++) {
      float sum[group];
      for (int g = 0; g < group; g++) sum[g] = t > 5 ? b[u] : 0.0f;
      for (int k = 0; k < n; k++) {
        float weight = b[k + u * n];
        for (int g = 0; g < group; g++) {
          int r = first + g;
          sum[g] += a[r * n + k] * weight;
        }
      }
      for (int g = 0; g < group; g++) c[(first + g) * n + u] = sum[g];
    }
  for (int r = whole; r < n; r++)
    for (int u = 0; u < n; u++) {
      float sum = t > 5 ? b[u] : 0.0f;
      for (int k = 0; k < n; k++) sum += a[r * n + k] * b[k + u * n];
      c[r * n + u] = sum;
    }
}

KERNEL(four_rows) {
  int i, j, k;
  float s0, s1, s2, s3, x;
  for (i = 0; i + 3 < n; i += 4) {
    const float *r0 = a + i * n, *r1 = r0 + n, *r2 = r1 + n, *r3 = &a[(i + 3) * n];
    for (j = 0; j < n; j++) {
      s0 = s1 = s2 = s3 = 0;
      for (k = 0; k < n; k++) {
        x = b[k * n + j];
        s0 += r0[k] * x, s1 += r1[k] * x, s2 += r2[k] * x, s3 += r3[k] * x;
      }
      c[i * n + j] = s0, c[i * n + n + j] = s1, c[(i + 2) * n + j] = s2, c[j + n * (3 + i)] = s3;
    }
  }
  for (; i < n; i++)
    for (j = 0; j < n; j++) {
      s0 = 0;
      for (k = 0; k < n; ++k) s0 += a[i * n + k] * b[k * n + j];
      c[i * n + j] = s0;
    }
}

KERNEL(block_of_sums) {
  for (int i = 0; i < n; i += 2)
    for (int j = 0; j < n; j += 2) {
      float sum[2][2] = {0};
      for (int k = 0; k < n; k++) {
        float a0 = a[i * n + k], a1 = a[(i + 1) * n + k], b0 = b[k * n + j], b1 = b[k * n + j + 1];
        sum[0][0] += a0 * b0, sum[0][1] += a0 * b1, sum[1][0] += a1 * b0, sum[1][1] += a1 * b1;
      }
      for (int y = 0; y < 2; y++)
        for (int x = 0; x < 2; x++) c[(i + y) * n + j + x] = sum[y][x];
    }
}

KERNEL(tiles_of_any_size) {
  for (int top = 0; top < n; top += t)
    for (int mid = 0; mid < n; mid += t)
      for (int left = 0; left < n; left += t) {
        int bottom = top + t, width = n - left < t ? n - left : t;
        if (bottom > n) bottom = n;
        for (int i = top; i < bottom; i++)
          for (int k = mid; k < MIN(mid + t, n); k++)
            for (int j = 0; j < width; j++) c[i * n + left + j] += a[i * n + k] * b[k * n + left + j];
      }
}

KERNEL(unsigned_tiles) {
  size_t m = n;
  for (size_t top = 0; top < m; top += 16)
    for (size_t left = 0; left < m; left += 16)
      for (size_t i = top; i < top + 16 && i < m; i++)
        for (size_t j = left; j < left + 16 && j < m; j++)
          for (size_t k = 0; k < m; k++) c[i * m + j] += a[i * m + k] * b[k * m + j];
}

KERNEL(unrolled_row) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++) {
      int j = 0;
      while (j < n - 3) {
        c[i * n + j] += a[i * n + k] * b[k * n + j];
        c[i * n + j + 1] += a[i * n + k] * b[k * n + j + 1];
        c[i * n + j + 2] += a[i * n + k] * b[k * n + j + 2];
        c[i * n + j + 3] += a[i * n + k] * b[k * n + j + 3];
        j += 4;
      }
      for (; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
}

int main(int argc, char **argv) {
  KERNEL((*kernels[])) = {
    array_of_sums, four_rows, block_of_sums, tiles_of_any_size, unsigned_tiles, unrolled_row};
  int n = argc > 1 ? atoi(argv[1]) : 0, size = (n + 8) * (n + 8);
  float *all = malloc(3 * size * sizeof *all);
  for (volatile unsigned run = 0; run < 3 * sizeof kernels / sizeof *kernels; run++) {
    for (volatile int i = 0; i < 3 * size; i++) all[i] = i * 7 % 23 / 64.0f;
    /* The last run of each kernel writes over an input. */
    kernels[run / 3](n, run % 3 ? 5 : 16, all + (run % 3 == 2) * (size + 1), all + size, all + 2 * size);
    unsigned hash = 0;
    for (volatile size_t i = 0; i < 3 * size * sizeof *all; i++) hash = hash * 31 + ((unsigned char *)all)[i];
    printf("%u %08x\n", run / 3, hash);
  }
  free(all);
  return 0;
}
