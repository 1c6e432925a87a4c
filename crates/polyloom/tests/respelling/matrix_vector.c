KERNEL(plain) {
  for (int y = 0; y < h; y++) {
    float sum = 0;
    for (int x = 0; x < w; x++) sum += a[y * w + x] * b[x];
    c[y] = sum;
  }
}

KERNEL(two_rows) {
  int y = 0;
  for (; y < h - 1; y += 2) {
    float sum0 = 0, sum1 = 0;
    for (int x = 0; x < w; x++) sum0 += a[y * w + x] * b[x], sum1 += a[y * w + w + x] * b[x];
    c[y] = sum0, c[y + 1] = sum1;
  }
  for (; y < h; y++) {
    float sum = 0;
    for (int x = 0; x < w; x++) sum += a[y * w + x] * b[x];
    c[y] = sum;
  }
}

static float dot(const float *p, const float *q, int count) {
  float sum = 0;
  for (int i = 0; i < count; i++) sum += p[i] * q[i];
  return sum;
}

KERNEL(calls) {
  for (int y = 0; y < h; y++) c[y] = dot(a + y * w, b, w);
}

KERNEL(steps_in_the_body) {
  for (int y = 0; y < h; y++) {
    const float *p = a + y * w, *q = b, *end = p + w;
    float sum = 0;
    while (p < end) sum += *p++ * *q++;
    c[y] = sum;
  }
}
