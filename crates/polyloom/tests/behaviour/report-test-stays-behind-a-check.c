// prints: 1 1 bad period
// The test for a report is not made ahead of the step that rejects its divisor.
#include <stdio.h>
#include <stdlib.h>

static double u[1500][1500], v[1500][1500];

__attribute__((noinline)) void run(int n, int steps, int every) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++) {
      if (every <= 0) { puts("bad period"); exit(0); }
      for (int j = 1; j < n - 1; j++)
        v[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 4;
    }
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) u[i][j] = v[i][j];
    if (t % every == 0) printf("%d\n", u[1][1] == 0);
  }
}

int main(void) {
  volatile int none = 0;
  run(1500, 6, 3);
  run(1500, 6, none);
}
