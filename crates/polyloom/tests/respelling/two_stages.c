KERNEL(plain) {
  float twice[w];
  for (int x = 0; x < w; x++) twice[x] = 2 * a[x];
  for (int x = 0; x < w; x++) c[x] = twice[x] + b[x];
}

KERNEL(unrolled) {
  float twice[w];
  int x;
  for (x = 0; x + 2 <= w; x += 2) twice[x] = 2 * a[x], twice[x + 1] = 2 * a[x + 1];
  for (; x < w; x++) twice[x] = 2 * a[x];
  for (x = 0; x < w; x++) c[x] = twice[x] + b[x];
}
