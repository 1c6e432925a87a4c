// options: --scheduler pluto --thread-work 0
// options: --scheduler auto --thread-work 0
// sizes: 0 1 19
// optimized-in: by_rows
// optimized-in: by_elements
// optimized-in: by_walking
// report-lacks: `next` has a side effect on `seed`
// A call that is a statement of its own may write. One inside an expression is inlined.
#include <stdio.h>
#include <stdlib.h>

static unsigned seed = 1;
static int cursor;

static unsigned next(void) { return seed = seed * 1664525u + 1013904223u; }
static void advance(void) { cursor = (cursor + 3) % 7; }
static void put(float *image, int w, int y, int x, float value) { image[y * w + x] = value; }

static void accumulate(float *to, const float *from, int w) {
  for (int x = 1; x < w; x++) to[x] = to[x - 1] / 2 + from[x];
}

static void extend(float value, float *least, float *greatest) {
  if (value < *least) *least = value;
  if (value > *greatest) *greatest = value;
}

static void walk(float *to, const float *from, int pairs) {
  while (pairs--) {
    *to++ = *from++;
    *to++ = *from++ * 2;
  }
}

static void by_walking(int n, const float *in, float *out) {
  for (int y = 0; y < n; y++) walk(out + y * n, in + y * n, n / 2);
}

static void by_rows(int n, const float *in, float *out) {
  for (int y = 0; y < n; y++) accumulate(out + y * n, &in[y * n], n);
}

static void by_elements(int n, const float *in, float *out) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) put(out, n, y, x, in[y * n + x] * 3);
}

static void row_after_row(int n, const float *in, float *out) {
  for (int y = 1; y < n; y++) accumulate(out + y * n, out + (y - 1) * n, n - (in == out));
}

static void through_addresses(int n, const float *in, float *out) {
  float least = 50;
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) {
      float greatest = 9;
      extend(in[y * n + x], &least, &greatest);
      out[y * n + x] = greatest - least;
    }
}

static void hidden_counter(int n, const float *in, float *out) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) {
      cursor = y % 2 ? cursor : 1;
      advance();
      out[y * n + x] = in[y * n + x] + cursor;
    }
}

static void in_expression(int n, const float *in, float *out) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) out[y * n + x] = in[x] + (next() >> 28);
}

int main(int argc, char **argv) {
  void (*kernels[])(int, const float *, float *) = {
      by_rows, by_elements, by_walking, row_after_row,
      through_addresses, hidden_counter, in_expression};
  int n = argc > 1 ? atoi(argv[1]) : 19;
  static float memory[800];
  for (int k = 0; k < 7 * 2; k++) {
    for (int i = 0; i < 800; i++) memory[i] = 90 - i * 7 % 89;
    kernels[k / 2](n, memory, memory + (k % 2 ? 400 : n));
    for (int i = 0; i < 800; i++) printf("%a ", memory[i]);
  }
}
