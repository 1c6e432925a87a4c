KERNEL(plain) {
  for (int i = 0; i < h; i++)
    for (int j = 0; j < w; j++) {
      float sum = 0;
      for (int k = 0; k < t; k++) sum += a[i * t + k] * b[j * t + k];
      c[i * w + j] = sum;
    }
}

KERNEL(array_of_sums) {
  for (int i = 0; i < h; i += 4)
    for (int j = 0; j < w; j++) {
      float sum[4] = {0};
      for (int k = 0; k < t; k++)
        for (int g = 0; g < 4; g++) sum[g] += a[(i + g) * t + k] * b[j * t + k];
      for (int g = 0; g < 4; g++) c[(i + g) * w + j] = sum[g];
    }
}
