// options: --scheduler original --thread-work 0
// options: --scheduler original --thread-work 0 --vectorize always
// sizes: 0 1 2 9 43
// expect: preserved
// report-count: 5 "iterations run on several threads"
// report-lacks: data decides which elements
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) static void

struct row { const int *cells; int length; };

/* `before` is filled outside the ragged loop, and `now` inside it. */
KERNEL own_lines(int n, int m, const struct row *rows, int *score) {
  int *before = malloc((m + 1) * sizeof *before), *now = malloc((m + 1) * sizeof *now);
  for (int r = 0; r < n; r++) {
    for (int j = 0; j <= m; j++) before[j] = j;
    for (int i = 0; i < rows[r].length; i++) {
      now[0] = i + 1;
      for (int j = 1; j <= m; j++) {
        int best = before[j - 1] + (rows[r].cells[i] != j % 5);
        now[j] = now[j - 1] + 1 < best ? now[j - 1] + 1 : best;
      }
      for (int j = 0; j <= m; j++) before[j] = now[j];
    }
    score[r] = m < 0 ? 0 : before[m];
  }
  free(before), free(now);
}

/* The caller reads `line`. An empty row has no cells at all. */
KERNEL callers_line(int n, int m, int *const *cells, const int *lengths, int *line, int *score) {
  int r, i, j, best;
  for (r = 0; r < n; r++) {
    const int length = lengths[r];
    best = 0;
    for (j = 0; j < m; j++) line[j] = r;
    for (i = 0; i < length; i++)
      for (j = 0; j < m; j++) {
        line[j] = line[j] / 2 + cells[r][i] % 64 * j;
        if (line[j] > best) best = line[j];
      }
    score[r] = best;
  }
}

/* The rest of each list is never read, and holds no index. */
KERNEL neighbours(int n, int most, const int *counts, const int *lists, const int *x, int *f) {
  for (int i = 0; i < n; i++) {
    int sum = 0;
    for (int k = 0; k < counts[i]; k++) {
      int j = lists[i * most + k];
      if (x[j] > x[i]) sum += (x[j] - x[i]) % 64;
    }
    f[i] = sum;
  }
}

/* The line passes from one row to the next. */
KERNEL never_cleared(int n, int m, const struct row *rows, int *score) {
  int *line = calloc(m + 1, sizeof *line);
  for (int r = 0; r < n; r++) {
    for (int i = 0; i < rows[r].length; i++)
      for (int j = 0; j < m; j++) line[j] = line[j] / 2 + rows[r].cells[i];
    score[r] = line[m / 2];
  }
  free(line);
}

static void show(const int *b, int n) {
  unsigned sum = 0;
  for (int i = 0; i < n; i++) sum = sum * 31 + b[i];
  printf("%u\n", sum);
}

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]), m = n / 2, *cells[64], lengths[64], lists[64 * 8], line[64] = {0};
  static int pool[65 * 8], score[65];
  struct row rows[64];
  for (int i = 0; i < 64 * 8; i++) pool[i] = i * 37 % 5;
  for (int r = 0; r < 64; r++) {
    lengths[r] = r * 5 % 9 - (r % 7 == 3);
    cells[r] = lengths[r] > 0 ? pool + 8 * (63 - r) : NULL;
    rows[r] = (struct row){cells[r], lengths[r]};
    for (int k = 0; k < 8; k++) lists[r * 8 + k] = k < lengths[r] ? (r * 3 + k * 7) % (n + 1) : -1000000;
  }
  own_lines(n, m, rows, score), show(score, n);
  never_cleared(n, m, rows, score), show(score, n);
  callers_line(n, m, cells, lengths, line, score), show(score, n), show(line, 64);
  neighbours(n, 8, lengths, lists, pool, score), show(score, n);
  /* Now the results overwrite what later iterations read. */
  own_lines(n, m, rows, pool + 8 * 58 + 3), show(pool, 65 * 8);
  callers_line(n, m, cells, lengths, line, pool + 8 * 58 + 3), show(pool, 65 * 8);
  neighbours(n, 8, lengths, lists, pool, pool + n), show(pool, 65 * 8);
  return 0;
}
