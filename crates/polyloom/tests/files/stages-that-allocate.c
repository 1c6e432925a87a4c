// options: --thread-work 0 --at-any-size
// sizes: 0 1 2 37
// report-has: `across` is contracted
// report-has: `down` is contracted
// report-has: `first` is contracted
// report-has: `second` is contracted
// report-has: `assigned` is contracted
// output-has: across = blur_rows(in, n, n); #line ... if (!across) return NULL; #line ... (free)((void *)down), down = blur_columns
// report-lacks: `result` is contracted
// report-lacks: `counted` is contracted
// report-lacks: `remembered` is contracted
// report-lacks: `resized` is contracted
// report-lacks: `optional` is contracted
// Stages that allocate, fill and return their arrays are one region. Not so if the allocation is
// observed, may not happen or has a size that is not known in time, or if the stage keeps the block.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long allocations;
static const float *latest;

static void *checked(size_t bytes) {
  void *block = malloc(bytes);
  if (!block) abort();
  return block;
}

static float *new_image(int w, int h) { return checked((w * h + 1) * sizeof(float)); }

static float *blur_rows(const float *in, int w, int h) {
  const int cells = w * h;
  float *out = malloc((cells + 1) * sizeof *out);
  if (out == NULL) return NULL;
  for (int y = 0; y < h; y++) {
    float *row = out + y * w;
    for (int x = 0; x < w; x++) row[x] = in[y * w + x] + in[y * w + (x ? x - 1 : 0)];
  }
  return out;
}

static float *blur_columns(const float *in, int w, int h) {
  float *out;
  out = new_image(w, h);
  if (h > 0) memset(out, 0, w * sizeof *out);
  for (int y = 1; y < h; y++)
    for (int x = 0; x < w; x++) out[y * w + x] = in[y * w + x] - in[(y - 1) * w + x] / 2;
  return out;
}

static float *inner(const float *in, int w, int h) {
  float *out = calloc(w * h + 1, sizeof(float));
  for (int y = 0; y < h; y++)
    for (int x = 1; x < w; x++) out[y * w + x] = in[y * w + x] * 3;
  return out;
}

static float *pipeline(const float *in, int n) {
  float *across = blur_rows(in, n, n);
  if (!across) return NULL;
  float *down = blur_columns(across, n, n);
  free(across);
  float *result = inner(down, n, n);
  free(down);
  return result;
}

static float *side_by_side(const float *in, int n) {
  float *sum = new_image(n, n), *assigned;
  float *first = blur_rows(in, n, n), *second = blur_rows(first, n, n);
  assigned = blur_columns(in, n, n);
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) sum[y * n + x] = second[y * n + x] * assigned[y * n + x];
  free(first), free(second), free(assigned);
  return sum;
}

static void *counting(size_t bytes) {
  allocations += bytes;
  return malloc(bytes);
}

static float *with_count(const float *in, int n) {
  float *out = counting((n * n + 1) * sizeof *out);
  for (int i = 0; i < n * n; i++) out[i] = in[i] + 1;
  return out;
}

static float *with_memory(const float *in, int n) {
  float *out = malloc((n * n + 1) * sizeof *out);
  for (int i = 0; i < n * n; i++) out[i] = in[i] + 2;
  latest = out;
  return out;
}

static float *with_new_size(const float *in, int n) {
  n *= n;
  float *out = malloc((n + 1) * sizeof *out);
  for (int i = 0; i < n; i++) out[i] = in[i] + 3;
  return out;
}

static float *unless_empty(const float *in, int n) {
  if (n == 0) return NULL;
  float *out = malloc(n * n * sizeof *out);
  for (int i = 0; i < n * n; i++) out[i] = in[i] + 4;
  return out;
}

static float *left_alone(const float *in, int n) {
  float *counted = with_count(in, n);
  float *remembered = with_memory(counted, n);
  float *resized = with_new_size(remembered, n);
  float *optional = unless_empty(resized, n);
  float *last = blur_rows(optional, n, n);
  if (n > 0) printf("%a %ld\n", latest[0], allocations);
  free(counted), free(remembered), free(resized), free(optional);
  return last;
}

int main(int argc, char **argv) {
  float *(*volatile kernels[])(const float *, int) = {pipeline, side_by_side, left_alone};
  int n = argc > 1 ? atoi(argv[1]) : 37;
  static float in[1600];
  for (int i = 0; i < 1600; i++) in[i] = 90 - i * 7 % 89;
  for (int k = 0; k < 3; k++) {
    float *out = kernels[k](in, n);
    for (int i = 0; i < n * n; i++) printf("%a ", out[i]);
    free(out);
  }
}
