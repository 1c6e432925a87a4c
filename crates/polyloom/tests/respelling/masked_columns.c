extern int open[];

KERNEL(plain) {
  for (int x = 0; x < w; x++)
    for (int y = 1; y < h; y++)
      if (open[x]) c[y * w + x] = c[(y - 1) * w + x] + a[y * w + x];
}

KERNEL(test_around_the_loop) {
  for (int x = 0; x < w; x++)
    if (open[x])
      for (int y = 1; y < h; y++) c[y * w + x] = c[(y - 1) * w + x] + a[y * w + x];
}

KERNEL(skips) {
  for (int x = 0; x < w; x++) {
    if (!open[x]) continue;
    for (int y = 1; y < h; y++) c[y * w + x] = c[(y - 1) * w + x] + a[y * w + x];
  }
}
