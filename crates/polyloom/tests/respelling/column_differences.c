KERNEL(plain) {
  for (int x = 0; x < w; x++)
    for (int y = 1; y < h; y++) c[y * w + x] = a[y * w + x] - a[(y - 1) * w + x];
}

KERNEL(previous_element) {
  for (int x = 0; x < w; x++) {
    float above = a[x];
    for (int y = 1; y < h; y++) {
      float here = a[y * w + x];
      c[y * w + x] = here - above;
      above = here;
    }
  }
}

KERNEL(previous_row) {
  for (int x = 0; x < w; x++) {
    const float *above = a;
    for (int y = 1; y < h; y++) {
      const float *row = a + y * w;
      c[y * w + x] = row[x] - above[x];
      above = row;
    }
  }
}
