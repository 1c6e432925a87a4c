KERNEL(plain) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) c[y * w + x] = a[y * w + x] - a[y * w + (x > 0 ? x - 1 : 0)];
}

KERNEL(offset) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      int left = x > 0 ? -1 : 0;
      c[y * w + x] = a[y * w + x] - a[y * w + x + left];
    }
}

static int mirrored(int x, int count) {
  while (x < 0 || x >= count) x = x < 0 ? -x - 1 : 2 * count - x - 1;
  return x;
}

KERNEL(helper_that_loops) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) c[y * w + x] = a[y * w + x] - a[y * w + mirrored(x - 1, w)];
}
