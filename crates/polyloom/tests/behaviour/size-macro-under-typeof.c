// build-flags: -DWIDTH=190
// optimized-in: lower
// A size macro stays free where a safe macro repeats its use under `typeof`.
#include <stdio.h>
#ifndef WIDTH
#define WIDTH 410
#endif
#define LEAST(x, y) ({ __typeof__(x) x_ = (x), y_ = (y); x_ < y_ ? x_ : y_; })
static int a[400 * WIDTH];
__attribute__((noinline)) static void lower(int n, int most) {
  for (int x = 0; x < WIDTH; x++)
    for (int y = 0; y < n; y++) a[y * WIDTH + x] += LEAST(a[y * WIDTH + x], most);
}
int main(void) {
  unsigned hash = 0;
  for (int i = 0; i < 400 * WIDTH; i++) a[i] = i % 91;
  lower(400, 50);
  for (int i = 0; i < 400 * WIDTH; i++) hash = hash * 31 + a[i];
  printf("%u\n", hash);
}
