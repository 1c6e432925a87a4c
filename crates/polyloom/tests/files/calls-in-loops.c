// options: --thread-work 0 --at-any-size
// sizes: 0 1 2 9 37
// optimized-in: columns
// optimized-in: columns_through_a_pointer
// optimized-in: both_directions
// optimized-in: with_and_without_bias
// optimized-in: grouped
// optimized-in: ending_early
// optimized-in: sampled
// report-has: `across` is contracted
// report-has: `plain` is contracted
// report-has: `totals` is contracted
// report-lacks: `searched` is contracted
// What a loop calls is inlined, and constant arguments simplify the copy. A struct is passed as its
// members, and an early `return` becomes a branch unless it leaves two loops.
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  const float *weight;
  int taps;
  float gain;
  unsigned shift : 2;
} Window;

static void filter_line(Window win, float *to, const float *from, int count, int pitch) {
  for (int i = 0; i + win.taps <= count; i++) {
    float total = 0;
    for (int k = 0; k < win.taps; k++) total += win.weight[k] * from[(i + k) * pitch];
    to[i * pitch] = total * win.gain;
  }
}

static void scale_line(Window win, float *to, const float *from, int count, int pitch) {
  win.gain += 1;
  for (int i = 0; i < count; i++) to[i * pitch] = from[i * pitch] * win.gain;
}

static void shift_line(Window win, float *to, int count, int pitch) {
  for (int i = 0; i < count; i++) to[i * pitch] += (win.shift - 1 < 0) + win.gain;
}

static Window shared;

static void columns(int n, const float *in, float *out) {
  Window win = {in, 3, 0.5f, 0};
  for (int x = 0; x < n; x++) filter_line(win, out + x, in + x, n, n);
}

static void columns_through_a_pointer(int n, const float *in, float *out) {
  const Window *win = &shared;
  for (int x = 0; x < n; x++) {
    scale_line(*win, out + x, in + x, n, n);
    shift_line(*win, out + x, n, n);
  }
}

enum Direction { ALONG, DOWN };

static void difference(int n, const float *in, float *out, enum Direction direction) {
  const int dx = direction == ALONG ? 1 : 0, dy = 1 - dx;
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      if (direction == ALONG ? x == 0 : y == 0) out[y * n + x] = 0;
      else out[y * n + x] = in[y * n + x] - in[(y - dy) * n + x - dx];
}

static void both_directions(int n, const float *in, float *out) {
  float *across = malloc(sizeof(float) * n * n + 1);
  difference(n, in, across, ALONG);
  difference(n, across, out, DOWN);
  free(across);
}

static void affine(int n, const float *in, const float *bias, float *out, unsigned char by) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) {
      float value = bias != NULL ? bias[x] : 1;
      if (bias && x > 1) value += bias[x - 1];
      out[y * n + x] = value / 3 + by * in[y * n + x];
    }
}

static void with_and_without_bias(int n, const float *in, float *out) {
  float *plain = malloc(sizeof(float) * n * n + 1);
  affine(n, in, NULL, plain, (unsigned char)(255 + 3));
  affine(n, plain, in, out, 1 - 2);
  free(plain);
}

static void group_sums(int n, const float *in, float *out) {
  const int group = 4;
  float sum[group];
  for (int g = 0; g < group; g++) sum[g] = g;
  for (int i = 0; i < n / group; i++)
    for (int g = 0; g < group; g++) sum[g] += in[i * group + g];
  out[0] = sum[0] - sum[group - 1];
}

static void grouped(int n, const float *in, float *out) {
  for (int y = 0; y < n; y++) group_sums(n, in + y * n, out + y);
}

static void smooth_line(float *line, int count, int pitch, int limit) {
  if (count < 2) {
    line[0] = 7;
    return;
  }
  for (int round = 0; round < 2; round++)
    for (int i = 1; i < count; i++) line[i * pitch] += line[(i - 1) * pitch] / 4;
  for (int i = 0; i < count; i++) {
    if (i > limit) return;
    line[i * pitch] *= 0.5f;
  }
}

static void ending_early(int n, const float *in, float *out) {
  (void)in;
  for (int x = 0; x < n; x++) smooth_line(out + x, n, n, 5);
}

static float sample(const float *image, int n, int y, int x) {
  if (y < 0 || x < 0) return 1;
  else if (x >= n) return -image[y * n + n - 1];
  return image[y * n + x] * 0.3;
}

static void sampled(int n, const float *in, float *out) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) out[y * n + x] = sample(in, n, y - 1, x) / sample(in, n, y, x + 1);
}

static float running(int n, const float *in, float *out) {
  float sum = 0;
  if (n == 2) return -1;
  for (int x = 0; x < n; x++) out[x] = sum += in[x];
  return sum;
}

static void with_results(int n, const float *in, float *out) {
  float *totals = malloc(sizeof(float) * n * n + 1);
  for (int y = 0; y < n; y++) {
    for (int x = 0; x < n; x++) totals[y * n + x] = 2;
    float last = running(n, in + y * n, totals + y * n);
    for (int x = 0; x < n; x++) out[y * n + x] = totals[y * n + x] - last;
  }
  free(totals);
}

static void until_negative(int n, const float *in, float *out) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) {
      if (x + y > 6) return;
      out[y * n + x] = in[y * n + x];
    }
}

static void not_inlined(int n, const float *in, float *out) {
  float *searched = malloc(sizeof(float) * n * n + 1);
  difference(n, in, searched, DOWN);
  until_negative(n, searched, out);
  free(searched);
}

int main(int argc, char **argv) {
  void (*volatile kernels[])(int, const float *, float *) = {
      columns, columns_through_a_pointer, both_directions, with_and_without_bias, grouped,
      ending_early, sampled, with_results, not_inlined};
  int n = argc > 1 ? atoi(argv[1]) : 37;
  static float memory[3200];
  shared = (Window){memory, 2, 0.25f, 0};
  for (int k = 0; k < 9 * 2; k++) {
    for (int i = 0; i < 3200; i++) memory[i] = 90 - i * 7 % 89;
    kernels[k / 2](n, memory, memory + (k % 2 ? 1600 : n));
    for (int i = 0; i < 3200; i++) printf("%a ", memory[i]);
  }
}
