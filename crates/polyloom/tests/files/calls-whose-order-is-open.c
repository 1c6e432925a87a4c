// A call stays where the compiler chooses its order among operands that it does not commute with.
// sizes: 0 1 40
// expect: refused
// report-count: 4 has a side effect
#include <stdio.h>
#include <stdlib.h>

static int next(int *s) { return *s = *s * 5 % 31 + 1; }
static int gap(int a, int b) { return a - b; }

static void twice(int n, int *s, int *out) {
  for (int i = 0; i < n; i++) out[i] = next(&s[i]) - 2 * next(&s[i]);
}

static void arguments(int n, int *s, int *out) {
  for (int i = 0; i < n; i++) out[i] += gap(next(&s[i]), next(&s[i]));
}

static void aliased(int n, int *s, const int *gain, int *out) {
  for (int i = 0; i < n; i++) out[i] += gain[i] * next(&s[i]);
}

static void subscript(int n, int *out) {
  for (int i = 0; i < n; i++) {
    int at = i % 7;
    out[at] += next(&at);
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 40, s[40] = {3, 9, 27}, out[40] = {0};
  twice(n, s, out), arguments(n, s, out), aliased(n, s, s, out), subscript(n, out);
  printf("%d %d %d %d\n", out[0], out[1], out[2], out[39]);
  return 0;
}
