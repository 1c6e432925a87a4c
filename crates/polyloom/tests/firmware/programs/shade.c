/* `char` is unsigned on ARM, so the branch depends on which compiler reads the file. */
#include <stdio.h>
static int a[600][600], b[600][600];
__attribute__((noinline)) void shade(char level) {
#pragma scop
  for (int x = 0; x < 600; x++)
    for (int y = 0; y < 600; y++)
      if (level >= 128) b[y][x] = a[y][x] + 1;
      else b[y][x] = a[y][x] + 2;
#pragma endscop
}
int main(void) { shade((char)200); printf("%d\n", b[7][7]); }
