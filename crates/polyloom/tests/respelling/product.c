KERNEL(plain) {
  for (int i = 0; i < h; i++)
    for (int j = 0; j < w; j++)
      for (int k = 0; k < t; k++) c[i * w + j] += a[i * t + k] * b[k * w + j];
}

static int least(int p, int q) { return p < q ? p : q; }

KERNEL(tiled) {
  for (int top = 0; top < h; top += 32)
    for (int left = 0; left < w; left += 32)
      for (int i = top; i < MIN(top + 32, h); i++)
        for (int j = left; j < least(w, left + 32); j++)
          for (int k = 0; k < t; k++) c[i * w + j] += a[i * t + k] * b[k * w + j];
}

static float *at(float *matrix, int width, int y, int x) { return &matrix[y * width + x]; }

KERNEL(unrolled_with_accessor) {
  for (int i = 0; i < h; i++)
    for (int j = 0; j < w; j++) {
      int k;
      for (k = 0; k + 1 < t; k += 2) {
        *at(c, w, i, j) += *at(a, t, i, k) * *at(b, w, k, j);
        *at(c, w, i, j) += *at(a, t, i, k + 1) * *at(b, w, k + 1, j);
      }
      for (; k < t; k++) *at(c, w, i, j) += *at(a, t, i, k) * *at(b, w, k, j);
    }
}
