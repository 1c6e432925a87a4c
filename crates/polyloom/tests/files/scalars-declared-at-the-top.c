// options: --scheduler original --thread-work 0
// sizes: 0 1 2 43
// expect: preserved
// report-count: 4 "iterations run on several threads"
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) static void
#define TWICE (m + m)

KERNEL on_every_path(int n, const int *restrict a, int *restrict b) {
  int i, m;
  for (i = 0; i < n; i++) {
    if (a[i] < 5) m = 1;
    else m = a[i];
    b[i] = TWICE;
  }
}

/* The first loop reads `m` and `k` across statements, which does not concern the second. */
KERNEL inside_a_branch(int n, int *restrict a, int *restrict b) {
  int i, k, m = 3;
  for (i = 0; i < n; i++) {
    k = a[i] % 3;
    m = m / 2 + k;
    a[i] += m;
  }
  for (i = 0; i < n; i++)
    if (a[i] & 1) {
      m = a[i];
      for (k = 0; k < a[i] % 4; k++) m += k;
      b[i] = TWICE;
    }
}

KERNEL on_one_path(int n, const int *restrict a, int *restrict b) {
  int i, m = 0;
  for (i = 0; i < n; i++) {
    if (a[i] < 5) m = a[i];
    b[i] = m;
  }
}

KERNEL read_afterwards(int n, const int *restrict a, int *restrict b) {
  int i, m = 0;
  for (i = 0; i < n; i++)
    if (a[i] < 5) {
      m = a[i] + i;
      b[i] = m;
    }
  printf("%d\n", m);
}

KERNEL left_by_a_break(int n, const int *restrict a, int *restrict b) {
  int i, j, m;
  for (i = 0; i < n; i++) {
    m = -1;
    for (j = 0; j < n; j++) {
      if (a[j] == a[i] + 1) {
        m = j;
        if (a[j] & 1) break;
        m = -2;
      }
    }
    b[i] = m;
  }
}

static void show(const int *b, int n) {
  unsigned sum = 0;
  for (int i = 0; i < n; i++) sum = sum * 31 + b[i];
  printf("%u\n", sum);
}

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]), a[64], b[64] = {0};
  for (int i = 0; i < 64; i++) a[i] = i * 37 % 17;
  on_every_path(n, a, b), show(b, n);
  inside_a_branch(n, a, b), show(b, n);
  on_one_path(n, a, b), show(b, n);
  read_afterwards(n, a, b), show(b, n);
  left_by_a_break(n, a, b), show(b, n);
  return 0;
}
