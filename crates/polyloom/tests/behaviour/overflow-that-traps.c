// toolchain: clang-openmp
// flags: -ftrapv
// beside: probe.h
// prints: trap
// Under -ftrapv a sum that overflows in the order of the text ends the program. gcc's optimizer
// loses such traps itself.
#include <signal.h>
#include <unistd.h>
#include "probe.h"
static void caught(int signal) { (void)signal, _exit(write(1, "trap\n", 5) < 0); }
KERNEL int total(int n, const int *a) {
  int sum = 0;
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) sum += a[y * n + x];
  return sum;
}
int main(void) {
  const int n = 1200;
  int *a = calloc(n * n, sizeof *a);
  signal(SIGILL, caught), signal(SIGTRAP, caught);
  a[0] = a[n] = 2000000000, a[1] = a[n + 1] = -2000000000;
  printf("%d\n", total(n, a));
}
