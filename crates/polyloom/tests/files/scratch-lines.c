// options: --scheduler original --thread-work 0
// options: --scheduler original --thread-work 0 --vectorize always
// sizes: 0 1 2 9 43
// expect: preserved
// report-count: 5 "iterations run on several threads"
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) static void

static void solve(double *c, double *d, int m) {
  d[0] = d[0] / (2 + c[0] * c[0]);
  for (int k = 1; k < m; k++) d[k] = (d[k] - c[k] * d[k - 1]) / (2 + c[k] * c[k]);
  for (int k = m - 2; k >= 0; k--) d[k] -= c[k] * d[k + 1] / 8;
}

/* With a `gap` of 1 the lines overlap. */
KERNEL carved(int n, int m, int gap, double *t) {
  double *c = calloc(2 * (n + m + 1), sizeof *c), *d;
  d = c + gap;
  for (int step = 0; step < 3; step++) {
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < m; j++) c[j] = t[i * m + j] / 64, d[j] = j;
      solve(c, d, m);
      for (int j = 0; j < m; j++) t[i * m + j] += d[j];
    }
  }
  free(c);
}

/* What is written through `d` is read through `c`. */
KERNEL carved_and_read(int n, int m, int gap, double *t) {
  double *c = calloc(2 * (n + m + 1), sizeof *c), *d = c + gap;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) d[j] = j ? d[j - 1] / 3 + t[i * m + j] : 1;
    for (int j = 0; j < m; j++) t[i * m + j] = d[m - 1 - j];
  }
  printf("%a\n", c[gap + m / 2]);
  free(c);
}

struct work { double *c, *d; };

KERNEL workspace(int n, int m, const struct work *w, double *t) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) w->c[j] = t[i * m + j] / 64, w->d[j] = j;
    solve(w->c, w->d, m);
    for (int j = 0; j < m; j++) t[i * m + j] += w->d[j];
  }
}

/* A call with no columns reads what the one before has left. */
KERNEL kept_between_calls(int n, int m, double *t) {
  static double line[64];
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) line[j] = t[i * m + j];
    for (int j = 1; j < m; j++) line[j] = line[j] / 3 + line[j - 1] / 7;
    for (int j = 0; j < m; j++) t[i * m + j] = line[j];
    t[n * m + i] = line[0];
  }
}

KERNEL under_a_test(int n, int m, double *t) {
  double *line = malloc((m + 1) * sizeof *line);
  for (int i = 0; i < n; i++)
    if (t[i * m] > 5) {
      for (int j = 0; j < m; j++) line[j] = j ? line[j - 1] / 3 + t[i * m + j] : 1;
      for (int j = 0; j < m; j++) t[i * m + j] = line[m - 1 - j];
    }
  free(line);
}

/* After the `break` the rest of the line is an earlier row's. */
KERNEL partly_written(int n, int m, double *t) {
  double *line = calloc(m + 1, sizeof *line);
  for (int i = 0; i < n; i++)
    if (t[i * m] > 5) {
      for (int j = 0; j < m; j++) {
        if (t[i * m + j] < 3) break;
        line[j] = t[i * m + j];
      }
      for (int j = 0; j < m; j++) t[i * m + j] = line[m - 1 - j];
    }
  free(line);
}

static void show(double *t, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum = sum / 2 + t[i], t[i] = i * 37 % 17;
  printf("%a\n", sum);
}

int main(int argc, char **argv) {
  int size = atoi(argv[argc - 1]), all = (size + 4) * (size + 4);
  double *t = calloc(all, sizeof *t), *c = calloc(size + 4, sizeof *c), *d = calloc(size + 4, sizeof *d);
  show(t, all);
  for (int turn = 0; turn < 2; turn++) {
    int n = size + 3, m = turn ? size / 9 : size;
    carved(n, m, n + m, t), show(t, all);
    carved(n, m, 1, t), show(t, all);
    carved_and_read(n, m, n + m, t), show(t, all);
    workspace(n, m, &(struct work){c, d}, t), show(t, all), show(c, size + 4), show(d, size + 4);
    kept_between_calls(n, m, t), show(t, all);
    kept_between_calls(n, 0, t), show(t, all);
    under_a_test(n, m, t), show(t, all);
    partly_written(n, m, t), show(t, all);
  }
  free(t), free(c), free(d);
  return 0;
}
