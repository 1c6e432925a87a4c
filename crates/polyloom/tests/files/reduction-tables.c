// options: --thread-work 0
// sizes: 0 1 2 17 131 270
// expect: optimized
// report-count: 3 whose terms from other tiles come first
// Dynamic programming over intervals: by rows, by lengths, and with the best value in a scalar.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#define M 272
#define LARGER(a, b) ((a) >= (b) ? (a) : (b))
static int score[M][M], weight[M];
static long cost[M][M], cut[M][M];

static void by_rows(int n) {
#pragma scop
  for (int i = n - 1; i >= 0; i--)
    for (int j = i + 1; j < n; j++) {
      score[i][j] = LARGER(score[i][j], score[i][j - 1] - 1);
      score[i][j] = LARGER(score[i][j], score[i + 1][j - 1] + (weight[i] + weight[j]) % 7);
      for (int k = i + 1; k < j; k++)
        score[i][j] = LARGER(score[i][j], score[i][k] + score[k + 1][j]);
    }
#pragma endscop
}

static void by_lengths(int n) {
#pragma scop
  for (int i = 0; i < n; i++) cost[i][i] = 0;
  for (int length = 2; length <= n; length++)
    for (int i = 0; i + length <= n; i++) {
      int j = i + length - 1;
      cost[i][j] = LONG_MAX;
      for (int k = i; k < j; k++) {
        long q = cost[i][k] + cost[k + 1][j] + weight[i] * weight[k + 1] * weight[j + 1];
        if (q < cost[i][j]) cost[i][j] = q;
      }
    }
#pragma endscop
}

static inline long smaller(long a, long b) { return a < b ? a : b; }

static void in_a_scalar(int n) {
#pragma scop
  for (int j = 1; j < n; j++)
    for (int i = j - 1; i >= 0; i--) {
      long best = LONG_MAX;
      for (int k = i; k < j; k++) best = smaller(best, cut[i][k] + cut[k + 1][j]);
      cut[i][j] = best + weight[i] * weight[j];
    }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]);
  unsigned long hash = 0;
  for (int i = 0; i < M; i++) weight[i] = i * 7919 % 97 + 1;
  by_rows(n), by_lengths(n), in_a_scalar(n);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) hash = ((hash * 31 + score[i][j]) * 31 + cost[i][j]) * 31 + cut[i][j];
  printf("%lx\n", hash);
  return 0;
}
