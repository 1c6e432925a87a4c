// output-count: 1 the steps that only compute
// A report comes when it did, also if its condition reads what the work changes out of sight.
#include <stdio.h>

#define N 1200
#define RELAX(u, v) \
  for (int i = 1; i < N - 1; i++) \
    for (int j = 1; j < N - 1; j++) v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1])

static double front[N][N], back[N][N];
static double (*cur)[N] = front, (*next)[N] = back;
static int frames;

static void flip(void) { double (*t)[N] = cur; cur = next; next = t; }

void in_a_function(int steps) {
  for (int t = 0; t < steps; t++) {
    RELAX(cur, next);
    flip();
    if (cur == back) frames += printf("%d ", t) > 0;
  }
}

void through_the_address(int steps) {
  double (*u)[N] = front, (*v)[N] = back, (**shown)[N] = &u;
  for (int t = 0; t < steps; t++) {
    RELAX(u, v);
    double (*w)[N] = u; u = v; v = w;
    if (*shown == back) printf("%d ", t);
  }
}

void address_taken_in_the_report(int steps) {
  int done = 0, first = 5, *watched = &first;
  for (int t = 0; t < steps; t++) {
    RELAX(cur, next);
    done++;
    flip();
    if (*watched % 7 == 5) { printf("%d ", t); watched = &done; }
  }
}

static _Thread_local int sweeps;
static void tick(void) { sweeps++; }

void counted_per_thread(int steps) {
  for (int t = 0; t < steps; t++) {
    RELAX(cur, next);
    tick();
    flip();
    if (sweeps % 7 == 6) printf("%d ", t);
  }
}

void ordinary(int steps, const int *every) {
  for (int t = 0; t < steps; t++) {
    RELAX(cur, next);
    flip();
    if (t % *every == 0) printf("%d ", t);
  }
}

int main(void) {
  front[5][5] = 1;
  in_a_function(12);
  printf("| %d frames, %g\n", frames, cur[5][5]);
  through_the_address(12);
  address_taken_in_the_report(16);
  counted_per_thread(16);
  ordinary(16, &(int){9});
  printf("| %a\n", cur[5][5]);
}
