/* No caller can see what `blur` leaves in `tmp`. */
#include <stdio.h>

static float tmp[200][200];

void blur(int n, float in[200][200], float out[200][200]) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y][x] = in[y][x] * 2;
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y][x] = tmp[y - 1][x] + tmp[y + 1][x];
}

int main(void) {
  static float in[200][200], out[200][200];
  in[4][4] = 1;
  blur(200, in, out);
  printf("%g\n", out[5][4]);
}
