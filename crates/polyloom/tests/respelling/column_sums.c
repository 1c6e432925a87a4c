KERNEL(plain) {
  for (int x = 0; x < w; x++)
    for (int y = 0; y < h; y++) c[x] += a[y * w + x];
}

KERNEL(second_counter) {
  for (int x = 0; x < w; x++)
    for (int y = 0, at = x; y < h; y++, at = at + w) c[x] += a[at];
}

KERNEL(do_loops) {
  int x = 0;
  do {
    int y = 0;
    do c[x] += a[y * w + x];
    while (++y < h);
  } while (++x < w);
}
