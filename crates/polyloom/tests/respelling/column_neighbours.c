KERNEL(plain) {
  for (int x = 1; x < w - 1; x++)
    for (int y = 1; y < h - 1; y++) {
      float sum = 0;
      sum += a[y * w + x - 1] + a[y * w + x + 1];
      sum += a[(y - 1) * w + x] + a[(y + 1) * w + x];
      c[y * w + x] = sum;
    }
}

KERNEL(table_of_offsets) {
  int hop[3] = {1, w, 0}, o;
  for (int x = 1; x < w - 1; x++)
    for (int y = 1; y < h - 1; y++) {
      float sum = 0;
      for (int k = 0; (o = hop[k]) != 0; k++) sum += a[y * w + x - o] + a[y * w + x + o];
      c[y * w + x] = sum;
    }
}
