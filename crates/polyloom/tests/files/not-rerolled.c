// Loops that look unrolled or tiled, but whose plain form would compute something else.
// options: --scheduler pluto
// sizes: 0 1 8 21
// expect: preserved
#include <stdio.h>
#include <stdlib.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define KERNEL(name) void name(int n, int t, float *c, float *a, float *b)

KERNEL(tiles_against_a_dependence) {
  for (int left = 0; left < n - 1; left += 4)
    for (int i = 1; i < n; i++)
      for (int j = left; j < MIN(left + 4, n - 1); j++) c[i * n + j] += c[(i - 1) * n + j + 1];
}

KERNEL(one_sum_over_tiles) {
  float sum = 0;
  for (int top = 0; top < n; top += t)
    for (int j = 0; j < n; j++)
      for (int i = top; i < MIN(top + t, n); i++) sum += a[i * n + j] / 3;
  c[0] = sum;
}

KERNEL(loads_before_stores) {
  for (int i = 0; i + 1 < n; i += 2) {
    float x = c[i], y = c[i + 1];
    c[i + 1] = x + 1;
    c[i + 2] = y + 1;
  }
}

KERNEL(shared_load_is_overwritten) {
  for (int i = 0; i + 1 < n; i += 2) {
    float first = c[2];
    c[i] += first;
    c[i + 1] += first;
  }
}

KERNEL(shared_value_changes_between_copies) {
  for (int i = 0; i + 1 < n; i += 2) {
    float x = b[1];
    c[i] = x;
    x = b[2];
    c[i + 1] = x;
  }
}

KERNEL(last_lane_wins) {
  for (int i = 0; i + 3 < n; i += 4) {
    float x;
    for (int g = 0; g < 4; g++) x = a[i + g];
    for (int g = 0; g < 4; g++) c[i + g] = x;
  }
}

KERNEL(sums_of_each_strip) {
  for (int i = 0; i < n; i += 4) {
    float sum = 0;
    for (int k = i; k < MIN(i + 4, n); k++) sum += a[k] / 3;
    c[0] += sum;
  }
}

KERNEL(partial_sums) {
  float even = 0, odd = 0;
  for (int i = 0; i + 1 < n; i += 2) even += a[i] / 3, odd += a[i + 1] / 3;
  c[0] = even, c[1] = odd;
}

KERNEL(lanes_are_reversed) {
  for (int i = 0; i + 3 < n; i += 4) {
    float x[4];
    for (int g = 0; g < 4; g++) x[g] = a[i + g];
    for (int g = 0; g < 4; g++) c[i + g] = x[3 - g];
  }
}

KERNEL(tail_differs) {
  int i;
  for (i = 0; i + 1 < n; i += 2) c[i] = a[i], c[i + 1] = a[i + 1];
  for (; i < n; i++) c[i] = b[i];
}

KERNEL(tail_overlaps) {
  for (int i = 0; i < n; i += 2) c[i] += a[i], c[i + 1] += a[i + 1];
  for (int i = n / 2 * 2; i < n; i++) c[i] += a[i];
}

KERNEL(tiles_leave_gaps) {
  for (int i = 0; i < n; i += t)
    for (int k = i; k < MIN(i + t - 1, n); k++) c[k] += a[k];
}

KERNEL(cursor_runs_through_tiles) {
  int at = 0;
  for (int left = 0; left < n; left += 4)
    for (int i = 0; i < n; i++)
      for (int j = left; j < MIN(left + 4, n); j++) c[at++] = a[i * n + j];
}

int main(int argc, char **argv) {
  KERNEL((*kernels[])) = {
    tiles_against_a_dependence, one_sum_over_tiles, loads_before_stores,
    shared_load_is_overwritten, shared_value_changes_between_copies, last_lane_wins,
    sums_of_each_strip, partial_sums, lanes_are_reversed, tail_differs, tail_overlaps,
    tiles_leave_gaps, cursor_runs_through_tiles};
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
