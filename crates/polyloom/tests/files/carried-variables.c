// Variables that pass values between iterations: earlier elements and rows, rings, extra counters.
// options: --scheduler pluto
// sizes: 0 1 2 21
// expect: preserved
#include <stdio.h>
#include <stdlib.h>

#define KERNEL(name) void name(int n, int t, float *c, float *a, float *b)

KERNEL(window) {
  float before = 0, earlier = t;
  for (int i = 0; i < n; i++) {
    c[i] = 0.5f * a[i] + 0.3f * before + 0.2f * earlier;
    earlier = before;
    before = a[i];
  }
}

KERNEL(primed_window_down_columns) {
  for (int x = 0; x < n; x++) {
    float above = a[x], here = a[n + x];
    for (int y = 1; y < n - 1; y++) {
      float below = a[(y + 1) * n + x];
      c[y * n + x] = above + here - below;
      above = here, here = below;
    }
  }
}

KERNEL(previous_row) {
  const float *above = b;
  for (int y = 0; y < n; y++) {
    const float *row = a + y * n;
    for (int x = 0; x < n; x++) c[y * n + x] = row[x] - above[x];
    above = row;
  }
}

KERNEL(element_is_overwritten) {
  float before = 0;
  for (int i = 0; i < n; i++) {
    float here = c[i];
    c[i] = here - before;
    before = here;
  }
}

KERNEL(window_is_read_afterwards) {
  float before = 1;
  for (int i = n - 1; i >= 0; i--) c[i] = a[i] - before, before = a[i];
  c[n] = before;
}

KERNEL(toggled_planes) {
  int now = 0;
  for (int step = 0; step < t; step++) {
    for (int i = 1; i < n - 1; i++) c[(1 - now) * n + i] = (c[now * n + i - 1] + c[now * n + i + 1]) / 2;
    now = !now;
  }
  for (int i = 0; i < n; i++) b[i] = c[now * n + i];
}

KERNEL(toggle_starts_elsewhere) {
  int now = t & 1;
  for (int step = 0; step < t; step++, now ^= 1)
    for (int i = 1; i < n; i++) c[(now ^ 1) * n + i] = c[now * n + i - 1] + 1;
  b[0] = now;
}

KERNEL(ring_of_rows) {
  int slot = 2;
  for (int y = 0; y < n; y++) {
    for (int x = 0; x < n; x++) c[slot * n + x] += a[y * n + x];
    if (++slot == 3) slot = 0;
  }
}

KERNEL(second_counters) {
  int x, y, at, side;
  for (y = 0, side = 0; y < n; y++, side = y % 2)
    for (x = 0, at = y; x < n; x++, at = at + 2) {
      if (x == 3) continue;
      c[y * n + x] = a[at] + b[side];
    }
}

KERNEL(counted_do_loops) {
  for (int y = 0; y < n; y++) {
    int x = 0, left = t;
    do c[y * n + x] += a[x]; while (++x < n);
    do b[y] += 1; while (--left);
  }
}

KERNEL(do_loop_runs_once) {
  int i = 3;
  do c[i] += a[i]; while (i++ < n);
}

KERNEL(table_ends_the_loop) {
  int hop[3] = {1, n, 0}, k, o;
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++)
      for (k = 0; (o = hop[k]) != 0; k++) c[y * n + x] += a[y * n + x - o] - a[y * n + x + o];
}

KERNEL(table_has_changed) {
  int hop[4] = {1, -1, n, -n};
  if (t == 5) hop[1] = 0;
  fflush(stdout);
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++)
      for (int k = 0; k < 4; k++) c[y * n + x] += a[y * n + x + hop[k]];
}

KERNEL(guarded_columns) {
  int open[n + 1];
  for (volatile int x = 0; x < n; x++) open[x] = t == 5 ? x % 8 : x == 1;
  for (int x = 0; x < n; x++) {
    if (!open[x]) continue;
    float sum = 0;
    for (int y = 0; y < n; y++) sum += a[y * n + x], c[y * n + x] = sum;
  }
}

KERNEL(column_changes_its_guard) {
  int open[n + 1];
  for (volatile int x = 0; x < n; x++) open[x] = 1;
  for (int x = 0; x < n; x++)
    if (open[x])
      for (int y = 0; y < n; y++) c[y * n + x] = -a[y * n + x], open[x] = 0;
}

int main(int argc, char **argv) {
  KERNEL((*kernels[])) = {
    window, primed_window_down_columns, previous_row, element_is_overwritten,
    window_is_read_afterwards, toggled_planes, toggle_starts_elsewhere, ring_of_rows,
    second_counters, counted_do_loops, do_loop_runs_once, table_ends_the_loop,
    table_has_changed, guarded_columns, column_changes_its_guard};
  int n = argc > 1 ? atoi(argv[1]) : 0, size = (n + 8) * (n + 8);
  float *all = malloc(3 * size * sizeof *all);
  for (volatile unsigned run = 0; run < 3 * sizeof kernels / sizeof *kernels; run++) {
    for (volatile int i = 0; i < 3 * size; i++) all[i] = i * 7 % 23 / 64.0f;
    /* The last run of each kernel writes over an input. */
    kernels[run / 3](n, run % 3 ? 5 : 16, all + (run % 3 == 2) * (size + 1), all + size, all + 2 * size);
    unsigned hash = 0;
    for (volatile size_t i = 0; i < 3 * size * sizeof *all; i++) hash = hash * 31 + ((unsigned char *)all)[i];
    printf("%u %08x\n", run / 3, hash);
  }
  free(all);
  return 0;
}
