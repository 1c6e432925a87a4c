// options: --scheduler original --thread-work 0
// sizes: 0 1 3 130
// expect: preserved
// report-count: 1 across time steps
// report-has: the parts of `v` chosen by `now`, `next` differ
// Slots that the header computes for each step are followed like those that the body declares.
#include <stdio.h>
#include <stdlib.h>

static void advance(int n, float (*u)[n + 1][n + 1], int first, int last) {
  for (int step = first, now = step % 2, next = (step + 1) % 2; step <= last;
       step += 1, now = step % 2, next = (step + 1) % 2)
    for (int x = 1; x < n; x++)
      for (int y = 1; y < n; y++)
        u[next][x][y] = 0.25f * (u[now][x - 1][y] + u[now][x + 1][y] + u[now][x][y - 1] + u[now][x][y + 1]);
}

// The first step differs from the others, and the condition looks at a slot.
static void irregular(int n, float (*v)[n + 1][n + 1], int last) {
  for (int step = 0, now = 1, next = step % 2; step + next <= last; step++, now = next, next = step % 2)
    for (int x = 1; x < n; x++)
      for (int y = 1; y < n; y++) v[next][x][y] = 0.5f * (v[now][x - 1][y] + v[now][x][y + 1]);
}

int main(int count, char **words) {
  const int n = count > 1 ? atoi(words[1]) : 9, all = 2 * (n + 1) * (n + 1);
  float *data = malloc(all * sizeof *data);
  for (volatile int call = 0; call < 6; call++) {
    for (volatile int i = 0; i < all; i++) data[i] = i * 7 % 23;
    if (call < 4) advance(n, (void *)data, call, call * call * call - 1);
    if (call >= 4) irregular(n, (void *)data, call);
    volatile double sum = 0;
    for (int i = 0; i < all; i++) sum = sum * 0.999 + data[i];
    printf("%a\n", sum);
  }
  free(data);
}
