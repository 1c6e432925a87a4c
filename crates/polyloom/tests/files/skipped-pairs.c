// options: --scheduler pluto --thread-work 0
// options: --thread-work 0
// sizes: 0 1 2 9 70
// expect: preserved
// optimized-in: triples
// optimized-in: declared_at_the_top
// optimized-in: in_a_struct
// optimized-in: several_ways
// A `continue` becomes an `if`, short loops under it are written out, and their small arrays become
// scalars. The last functions must keep their arrays or their jumps.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define AXES 3

static void triples(int n, double (*push)[3], double (*place)[3], double reach) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double gap[3], square = 0;
      if (j == i) continue;
      for (int d = 0; d < 3; d++) gap[d] = place[i][d] - place[j][d], square += gap[d] * gap[d];
      if (square > reach) continue;
      for (int d = 0; d < 3; d++) push[i][d] += gap[d] / sqrt(square + 1);
    }
#pragma endscop
}

static int declared_at_the_top(int n, double *push, const double *place) {
  double gap[AXES], square;
  int i, j, d = -1;
#pragma scop
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++) {
      square = 0;
      for (d = AXES - 1; d >= 0; d--) gap[d] = place[AXES * i + d] - place[AXES * j + d];
      for (d = 0; d < AXES; d++) square += gap[d] * gap[d];
      if (square < 40 && i != j)
        for (d = 0; d < AXES; d += 2) push[AXES * i + d] -= gap[d] * square;
    }
#pragma endscop
  return d;
}

static void in_a_struct(int n, double (*push)[3], double (*place)[3]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) {
      div_t gap;
      gap.quot = (int)(place[i][0] - place[j][0]), gap.rem = (int)(place[i][1] - place[j][1]);
      if (gap.quot > 0)
        if (gap.rem > 0) continue;
      push[i][0] += gap.quot, push[i][1] += gap.rem;
    }
#pragma endscop
}

static void several_ways(int n, double (*push)[3], double (*place)[3]) {
#pragma scop
  for (int i = 0; i < n; i++) {
    const double scale = place[i][2];
    if (place[i][0] > 3) {
      const double scale = 2;
      push[i][0] *= scale;
      if (place[i][1] > 3) continue;
    } else if (place[i][1] < 2) {
      push[i][2] = 0;
      continue;
    }
    push[i][1] += scale;
  }
#pragma endscop
}

static double read_before_and_after(int n, double (*push)[3], double (*place)[3]) {
  double last[2] = {1, 2}, best[2] = {0, 0};
#pragma scop
  for (int i = 0; i < n; i++) {
    if (place[i][0] < last[1]) continue;
    for (int d = 0; d < 2; d++) push[i][d] += last[d], best[d] = last[d] = place[i][d];
  }
#pragma endscop
  return best[0] + best[1];
}

static void picked_by_data(int n, double (*push)[3], double (*place)[3]) {
#pragma scop
  for (int i = 0; i < n; i++) {
    double own[3], unit = 1;
    for (int d = 0; d < 3; d++) own[d] = place[i][d];
    if (own[0] > 2) unit = 2, push[i][0] = own[(int)place[i][1] % 3];
    push[i][1] = unit;
  }
#pragma endscop
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 9;
  static double push[80][3], place[80][3], flat[2][240];
  for (volatile int at = 0; at < 240; at++) flat[1][at] = place[at / 3][at % 3] = at * at % 13 / 2.0;
  triples(n, push, place, 20);
  printf("%d\n", declared_at_the_top(n, flat[0], flat[1]));
  in_a_struct(n, push, place);
  several_ways(n, push, place);
  printf("%a\n", read_before_and_after(n, push, place));
  picked_by_data(n, push, place);
  triples(n, place, place, 9);
  for (volatile int at = 0; at < 240; at++)
    printf("%a %a %a\n", push[at / 3][at % 3], place[at / 3][at % 3], flat[0][at]);
  return 0;
}
