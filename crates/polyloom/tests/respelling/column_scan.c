KERNEL(plain) {
  for (int x = 0; x < w; x++)
    for (int y = 1; y < h; y++) c[y * w + x] = 0.5f * c[(y - 1) * w + x] + a[y * w + x];
}

KERNEL(step_of_a_row) {
  for (int x = 0; x < w; x++)
    for (int at = w + x; at < h * w; at += w) c[at] = 0.5f * c[at - w] + a[at];
}

static void scan(float *to, const float *from, int count, int pitch) {
  for (int i = 1; i < count; i++) to[i * pitch] = 0.5f * to[(i - 1) * pitch] + from[i * pitch];
}

KERNEL(routine_for_a_line) {
  for (int x = 0; x < w; x++) scan(c + x, a + x, h, w);
}
