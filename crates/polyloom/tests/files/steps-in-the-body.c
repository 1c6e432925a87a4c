// Loops whose tested variable is stepped inside the body are counted, if each iteration makes the same steps.
// options: --scheduler pluto
// options: --vectorize always --at-any-size
// sizes: 0 1 2 37
// expect: preserved
// optimized-in: postfix
// optimized-in: pairs
// optimized-in: downwards
// optimized-in: in_a_do_loop
// optimized-in: through_a_helper
#include <stdio.h>
#include <stdlib.h>

#define KERNEL(name) static long name(int n, float *c, const float *a)

KERNEL(postfix) {
  float *to = c;
  for (int y = 0; y < n; y++) {
    const float *from = a + y * n, *end = from + n;
    while (from < end) *to++ = 2 * *from++;
  }
  return to - c;
}

KERNEL(pairs) {
  int x = 0;
  for (int y = 0; y < n; y++)
    for (x = 0; x < n - 1;) {
      float first = a[y * n + x++];
      c[y * n + x] = first + (float)x;
      x += 1;
      if (x < n) c[y * n + x] = a[y * n + x];
    }
  return x;
}

KERNEL(downwards) {
  for (int y = 0; y < n; y++) {
    int left = n;
    while (left > 0) c[--left * n + y] = a[y];
  }
  return 0;
}

KERNEL(in_a_do_loop) {
  for (int y = 0; y < n; y++) {
    int x = 0;
    do c[y * n + x++] = a[y];
    while (x < n);
  }
  return 0;
}

static float distance(const float *p, const float *q, int n) {
  const float *end = p + n;
  float sum = 0;
  while (p < end) {
    float gap = *p++ - *q++;
    sum += gap * gap;
  }
  return sum;
}

KERNEL(through_a_helper) {
  for (int y = 0; y < n; y++) c[y] = distance(a, a + y * n, n);
  return 0;
}

KERNEL(step_under_a_test) {
  int x = 0;
  for (int y = 0; y < n; y++)
    for (x = 0; x < n;) {
      c[y * n + x++] = a[y];
      if (a[x] > 3) x++;
      c[y] += a[y] > 5 && x++ > 2;
    }
  return x;
}

KERNEL(leaves_between_steps) {
  int x = 0;
  for (int y = 0; y < n; y++)
    for (x = 0; x < n;) {
      c[y * n + x++] = a[y];
      if (a[y * n + x] > 5) break;
      c[y] += 1;
    }
  return x;
}

KERNEL(sizes_an_array) {
  long bytes = 0;
  for (int x = 0; x < n;) {
    c[x++] = 1;
    float row[x];
    row[x - 1] = a[x];
    bytes += (long)sizeof row + (long)row[x - 1];
  }
  return bytes;
}

int main(int count, char **words) {
  int n = count > 1 ? atoi(words[1]) : 0, size = n * n + 2;
  long (*kernels[])(int, float *, const float *) = {
      postfix, pairs, downwards, in_a_do_loop, through_a_helper, step_under_a_test, leaves_between_steps, sizes_an_array};
  float *a = malloc(size * sizeof *a), *c = malloc(size * sizeof *c);
  for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    for (int i = 0; i < size; i++) a[i] = (float)(i * 5 % 7), c[i] = 0;
    unsigned long hash = (unsigned long)kernels[k](n, c, a);
    for (int i = 0; i < size; i++) hash = hash * 31 + (unsigned long)c[i];
    printf("%lu\n", hash);
  }
  free(a), free(c);
  return 0;
}
