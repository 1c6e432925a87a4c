KERNEL(plain) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) c[x * h + y] = a[y * w + x];
}

KERNEL(walking_pointers) {
  for (int y = 0; y < h; y++) {
    float *to = c + y;
    for (int x = 0; x < w; x++, to += h) *to = *a++;
  }
}

KERNEL(unrolled) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x += 2) c[x * h + y] = a[y * w + x], c[x * h + h + y] = a[y * w + x + 1];
}
