#define RELAX(to, from) \
  for (int x = 1; x < w - 1; x++) c[(to) * w + x] = (c[(from) * w + x - 1] + c[(from) * w + x + 1]) / 2

KERNEL(plain) {
  for (int step = 0; step < t; step++) RELAX((step + 1) % 2, step % 2);
}

KERNEL(toggles) {
  int now = 0;
  for (int step = 0; step < t; step++, now ^= 1) RELAX(1 - now, now);
}

KERNEL(exchanges) {
  int old = 0, new = 1;
  for (int step = 0; step < t; step++) {
    RELAX(new, old);
    int spare = old;
    old = new, new = spare;
  }
}
