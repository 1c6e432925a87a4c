// The second statement reads an element that the first overwrites one iteration later, which keeps a
// compiler from vectorizing. Another order of the statements allows it, and auto takes that.
// options: --serial --target avx2
// options: --target avx2 --thread-work 0
// sizes: 0 1 2 70 9000
// expect: optimized
#include <stdio.h>
#include <stdlib.h>

float pos[9000], vel[9000], drag[9000];

static void step(int n) {
#pragma scop
  for (int i = 0; i < n - 1; i++) {
    pos[i] = pos[i] * drag[i] + 1;
    vel[i] = vel[i] * 0.5f + pos[i + 1] * drag[i];
  }
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 0;
  for (int i = 0; i < n; i++) pos[i] = i % 13, drag[i] = 0.125f * (i % 9);
  step(n);
  step(n);
  for (int i = 0; i < n; i++) printf("%a %a\n", pos[i], vel[i]);
  return 0;
}
