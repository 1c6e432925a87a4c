// Helpers that write through their parameters are inlined wherever their calls stand.
// options: --scheduler pluto
// options: --at-any-size
// sizes: 0 1 2 37 70
// optimized-in: chained
// optimized-in: operands
// optimized-in: steered
// optimized-in: headers
// optimized-in: searches
// report-lacks: has a side effect
#include <stdio.h>
#include <stdlib.h>

enum { N = 70 };
struct lcg { unsigned seed, calls; };
static struct lcg states[N];
static float points[N][4], book[5][4], errors[N];
static int labels[N], out[N];

static int next(struct lcg *s) {
  s->calls++;
  s->seed = s->seed * 1664525u + 1013904223u;
  return (int)(s->seed >> 24);
}

static float distance(const float *a, const float *b, int n) {
  float sum = 0;
  while (n--) {
    float d = *a++ - *b++;
    sum += d * d;
  }
  return sum;
}

static int nearest(const float *v, int size, float *error, int *tries) {
  int best = 0;
  *error = 1e30f;
  if (tries != NULL) *tries = 0;
  for (int k = 0; k < size; k++) {
    float d = distance(v, book[k], 4);
    if (d < *error) {
      *error = d, best = k;
      if (tries) ++*tries;
    }
  }
  return best;
}

static int find(const float *v, float least, int *column) {
  for (int k = 0; k < 5; k++)
    for (int j = 0; j < 4; j++) {
      if (book[k][j] * v[j] > least) {
        *column = j;
        return k;
      }
    }
  if (v[0] > 1) {
    if (v[1] > 2) return -2;
    *column = 9;
  }
  return -1;
}

static void chained(int n) {
  for (int i = 0; i < n; i++) {
    float error, other;
    int tries, k = labels[i] = nearest(points[i], 5, &error, &tries);
    out[i] += k + tries + 8 * nearest(points[i], 2, &other, NULL);
    errors[i] = error + other;
  }
}

static void operands(int n) {
  for (int i = 0; i < n; i++) {
    struct lcg own = {(unsigned)i, 0};
    out[i] += 3 * next(&states[i]) - next(&own) + labels[i];
    out[i] ^= (next(&own), next(&own)) + 1;
  }
}

static void steered(int n) {
  for (int i = 0; i < n; i++) {
    if (next(&states[i]) > 100 && next(&states[i]) > 100) out[i]++;
    else if (next(&states[i]) < 50 || next(&states[i]) < 50) out[i] -= 2;
    out[i] += out[i] & 1 ? next(&states[i]) : 1;
    (void)(out[i] & 2 && next(&states[i]));
  }
}

static void headers(int n) {
  for (int i = 0; i < n; i++) {
    int count = 0;
    for (int v = next(&states[i]); count < 9 && next(&states[i]) > 40; count++, v = next(&states[i]))
      out[i] += v;
    do count++;
    while (next(&states[i]) > 99);
    labels[i] += count;
  }
}

static void searches(int n) {
  for (int i = 0; i < n; i++) {
    int column = -1;
    labels[i] += 16 * find(points[i], (float)(i % 19), &column);
    out[i] += column;
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : N;
  for (int i = 0; i < N; i++) states[i].seed = (unsigned)i * 77u;
  for (int i = 0; i < 4 * N; i++) points[i / 4][i % 4] = (float)(i * 7 % 11) / 3;
  for (int i = 0; i < 20; i++) book[i / 4][i % 4] = (float)(i * 5 % 13) / 3;
  chained(n), operands(n), steered(n), headers(n), searches(n);
  for (int i = 0; i < N; i++) printf("%d %d %a %u\n", labels[i], out[i], errors[i], states[i].calls);
  return 0;
}
