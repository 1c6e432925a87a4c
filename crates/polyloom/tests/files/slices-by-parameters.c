// options: --scheduler pluto --thread-work 0
// options: --scheduler original
// options: --goal memory --thread-work 0
// sizes: 0 1 3 70
// expect: preserved
// report-has: the parts of `u` chosen by `from`, `to` differ
// report-has: the parts of `wave` chosen by
// report-has: the parts of `best` chosen by
// report-has: the parts of `flat` chosen by
// report-has: the parts of `kept` chosen by
// report-has: the parts of `pool` chosen by `source`, `target` differ
// report-lacks: the parts of `shifted`
// report-lacks: the parts of `ends`
// report-lacks: the parts of `swapped`
// report-lacks: the parts of `crossed`
// Rows and planes that parameters choose are taken to differ. Every call is also made with equal ones.
#include <stdio.h>
#include <stdlib.h>

static void relax(int n, float (*u)[n + 1][n + 1], int from, int to) {
  for (int x = 1; x < n - 1; x++)
    for (int y = 1; y < n - 1; y++)
      u[to][x][y] = 0.25f * (u[from][x - 1][y] + u[from][x + 1][y] + u[from][x][y - 1] + u[from][x][y + 1]);
  for (int y = 0; y < n; y++) u[to][0][y] = u[to][n - 1][y];
}

static void three_slots(int n, float (*wave)[n + 1], int before, int now, int next) {
  for (int x = 1; x < n - 1; x++)
    wave[next % 3][x] = wave[now % 3][x - 1] + wave[now % 3][x + 1] - wave[before % 3][x - 1];
}

static void rolling(int n, float (*best)[n + 1], int row, int other, int weight) {
  for (int j = 2; j < n; j++) best[row & 1][j] = best[other & 1][j - 2] + weight;
}

static void in_one_block(int n, float *flat, int from, int to) {
  for (int x = 1; x < n; x++)
    for (int y = 1; y < n; y++)
      flat[(to * n + x) * n + y] = flat[(from * n + x - 1) * n + y] - flat[(from * n + x) * n + y - 1];
}

static void at_offsets(int n, float *pool, int source, int target) {
  for (int x = 1; x < n; x++) pool[target + x] = pool[source + x - 1] + pool[source + x + 1];
}

// A shift usually overlaps.
static void shift(int n, float *shifted, int by) {
  for (int x = 0; x < n; x++) shifted[x + by] += shifted[x];
}

// The next call reads the row that this one writes.
static void remembering(int n, float *out, int from, int to) {
  static float kept[3][80];
  for (int x = 1; x < n; x++) {
    kept[to][x] = kept[from][x - 1] + x;
    out[x] += kept[to][x];
  }
}

// Only a small size makes these rows meet.
static void first_and_last(int n, float (*ends)[n + 1]) {
  for (int x = 1; x < n; x++) ends[n - 1][x] = ends[0][x - 1];
}

// No iteration depends on another, whichever the rows.
static void exchange(int n, float (*swapped)[n + 1], int a, int b) {
  for (int x = 0; x < n; x++) {
    float old = swapped[a][x];
    swapped[a][x] = swapped[b][x];
    swapped[b][x] = old;
  }
}

static void with_a_column(int n, float (*crossed)[n + 1], int from, int to) {
  for (int x = 1; x < n; x++) crossed[to][x] = crossed[from][x - 1] + crossed[x][1];
}

int main(int count, char **words) {
  const int n = count > 1 ? atoi(words[1]) : 9, all = 3 * (n + 1) * (n + 1);
  float *data = malloc(all * sizeof *data);
  for (volatile int call = 0; call < 9 * 11; call++) {
    const int from = call % 3, to = call / 3 % 3;
    for (volatile int i = 0; i < all; i++) data[i] = i * 7 % 23;
    if (call / 9 == 0) relax(n, (void *)data, from, to);
    if (call / 9 == 1) three_slots(n, (void *)data, from + 4, from, to + 3);
    if (call / 9 == 2) rolling(n, (void *)data, from, to - 1, 3);
    if (call / 9 == 3) in_one_block(n, data, from, to);
    if (call / 9 == 4) remembering(n, data, from, to);
    if (call / 9 == 5) first_and_last(n, (void *)data);
    if (call / 9 == 6) exchange(n, (void *)data, from, to);
    if (call / 9 == 7) with_a_column(n, (void *)data, from, to);
    if (call / 9 == 8) at_offsets(n, data, from * n, to * n);
    if (call / 9 == 9) at_offsets(n, data, n, (from ? 2 * n : 0) + to - (n > 0 && from));
    if (call / 9 == 10) shift(n, data, from * to);
    volatile double sum = 0;
    for (int i = 0; i < all; i++) sum = sum * 0.999 + data[i];
    printf("%a\n", sum);
  }
  free(data);
}
