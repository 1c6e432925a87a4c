// sizes: 0 1 40
// expect: optimized refused
// A function from another file may be reordered if it is declared `const` and is given numbers.
// The labels only let the file link.
#include <stdio.h>
#include <stdlib.h>

extern float curve(float) __asm__("cbrtf") __attribute__((const));
extern float plain(float) __asm__("tanhf");
extern int length(const char *) __asm__("atoi") __attribute__((const));

static float tone[40][40];

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 40;
#pragma scop
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++) tone[r][c] = r > c ? curve(r + 2 * c) : curve(tone[r][c] + r);
#pragma endscop
#pragma scop
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++) tone[r][c] += plain(r);
#pragma endscop
#pragma scop
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++) tone[r][c] += length(argv[0]);
#pragma endscop
  for (int r = 0; r < n; r++)
    for (int c = 0; c < n; c++) printf("%a ", tone[r][c]);
}
