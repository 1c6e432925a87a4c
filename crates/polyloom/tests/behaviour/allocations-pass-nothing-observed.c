// options: --goal speed
// sizes: 0 1 2 3 4 5
// expect: preserved
// report-has: `plain` is contracted
// report-has: `checked` is contracted
// report-has: `wrapped` is contracted
// report-has: `late` is contracted
// report-has: `square` is contracted
// Allocations move out from between nests, but handlers, wrappers and checks see what they saw.
// The argument picks the way in which the program ends. Under the goal of memory, a block may shrink
// so that its allocation no longer fails.
#include <stdio.h>
#include <stdlib.h>

enum { N = 600 };
static float in[N * N], out[N * N], side[N * N];
static int live, most;
#define KERNEL __attribute__((noinline)) int
#define ROWS(margin) for (int y = margin; y < n - margin; y++) for (int x = 0; x < n; x++)
#define AT(a) a[y * n + x]
#define BLUR(a) (a[(y - 1) * n + x] + a[(y + 1) * n + x])

static void show(void) {
  double sum = 0;
  for (int i = 0; i < N * N; i++) sum += out[i] + 3 * side[i], out[i] = side[i] = 0;
  printf("%.17g %d\n", sum, most);
}

static void *counted(size_t bytes) {
  printf("%zu bytes after %g\n", bytes, side[5]);
  most = ++live > most ? live : most;
  return malloc(bytes);
}

static void release(void *block) { live--, free(block); }

static void *or_exit(size_t bytes) {
  void *block = malloc(bytes);
  if (!block) puts("no memory"), exit(0);
  return block;
}

static void *or_abort(size_t bytes) {
  void *block = malloc(bytes);
  if (!block) abort();
  return block;
}

static void twice(int n, float *to, const float *from) {
  if (n > N) { puts("too large"); exit(0); }
  ROWS(0) AT(to) = AT(from) * 2;
}

KERNEL unchecked(int n) {
  float *t = malloc(sizeof *t * n * n);
  ROWS(0) AT(t) = AT(side) = AT(in) * 2;
  float *plain = malloc(sizeof *t * n * n);
  ROWS(1) AT(plain) = BLUR(t);
  free(t);
  ROWS(2) AT(out) = BLUR(plain);
  free(plain);
  return 0;
}

KERNEL returns(int n, size_t more) {
  float *t = malloc(sizeof *t * n * n);
  ROWS(0) AT(t) = AT(side) = AT(in) * 2;
  float *checked = malloc(sizeof *t * n * n + more);
  if (!checked) { free(t); return -1; }
  ROWS(1) AT(checked) = BLUR(t);
  free(t);
  ROWS(2) AT(out) = BLUR(checked);
  free(checked);
  return 0;
}

KERNEL exits(int n, size_t more) {
  float *t = malloc(sizeof *t * n * n);
  twice(n, t, in);
  ROWS(0) AT(side) = AT(t);
  float *late = malloc(sizeof *t * n * n + more);
  if (late == NULL) { puts("no memory"); exit(0); }
  ROWS(1) AT(late) = BLUR(t);
  free(t);
  ROWS(2) AT(out) = BLUR(late);
  free(late);
  return 0;
}

KERNEL wrapper(int n) {
  float *t = or_abort(sizeof *t * n * n);
  ROWS(0) { float *row = t + y * n; row[x] = AT(in) * 2; }
  float *wrapped = or_abort(sizeof *t * n * n);
  ROWS(1) AT(wrapped) = BLUR(t);
  free(t);
  ROWS(2) AT(out) = BLUR(wrapped);
  free(wrapped);
  return 0;
}

KERNEL wrapper_exits(int n, size_t more) {
  float *t = or_exit(sizeof *t * n * n);
  ROWS(0) AT(t) = AT(side) = AT(in) * 2;
  float *u = or_exit(sizeof *t * n * n + more);
  ROWS(1) AT(u) = BLUR(t);
  free(t);
  ROWS(2) AT(out) = BLUR(u);
  free(u);
  return 0;
}

KERNEL wrapper_counts(int n) {
  float *t = counted(sizeof *t * n * n);
  ROWS(0) AT(t) = AT(side) = AT(in) * 2;
  float *u = counted(sizeof *t * n * n);
  ROWS(1) AT(u) = BLUR(t);
  release(t);
  float *v = counted(sizeof *t * n * n);
  ROWS(2) AT(v) = BLUR(u);
  release(u);
  ROWS(3) AT(out) = BLUR(v);
  release(v);
  return 0;
}

KERNEL sizes(int n, int parts) {
  float *t = malloc(n * n * sizeof *t);
  ROWS(0) {
    if (!parts) exit(0);
    AT(t) = AT(in) * 2;
  }
  float *square = malloc(n * n * sizeof *t);
  ROWS(1) AT(square) = BLUR(t);
  free(t);
  ROWS(2) AT(side) = BLUR(square);
  free(square);
  float *u = malloc(sizeof *t * n * (n / parts));
  ROWS(3) AT(u) = BLUR(side);
  ROWS(4) AT(out) = BLUR(u);
  free(u);
  return 0;
}

KERNEL on_stack(int n, int length) {
  float *t = malloc(sizeof *t * n * n);
  twice(length, t, in);
  float line[length];
  for (int x = 0; x < n; x++) line[x] = in[x];
  ROWS(1) AT(out) = BLUR(t) + line[x];
  free(t);
  return 0;
}

int main(int argc, char **argv) {
  const int ending = atoi(argv[argc - 1]);
  volatile size_t huge = (size_t)1 << 60;
  for (int i = 0; i < N * N; i++) in[i] = i * 7 % 13;
  atexit(show);
  unchecked(N), show();
  printf("%d\n", returns(N, 0)), show();
  printf("%d\n", returns(N, huge)), show();
  wrapper(N), wrapper_counts(N), show();
  exits(N + (ending == 1), ending == 1 || ending == 2 ? huge : 0), show();
  wrapper_exits(N, ending == 3 ? huge : 0), show();
  sizes(N, ending != 4), show();
  on_stack(N, ending == 5 ? 1 << 30 : N);
}
