// Structs that are passed, returned and copied become their fields, and so do small arrays.
// options: --scheduler pluto
// options: --at-any-size
// sizes: 0 1 2 37 70
// optimized-in: orbits
// optimized-in: rays
// optimized-in: forces
// report-lacks: cannot be modelled
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 70 };
typedef struct { float x, y; } vec;
typedef struct { vec from, along; } ray;
typedef struct { double t; int id; } hit;
typedef struct { int next, v[2]; } node;
static vec points[N], kept[N];
static node nodes[N], walked[N];
static float places[N][3], pulls[N][3];
static int counts[N];

static vec add(vec a, vec b) { return (vec){a.x + b.x, a.y + b.y}; }
static vec square(vec a) { return (vec){.y = 2 * a.x * a.y, .x = a.x * a.x - a.y * a.y}; }
static vec scaled(vec a, float s) { a.x *= s; a.y *= s; return a; }
static float norm(vec a) { return a.x * a.x + a.y * a.y; }

static hit meet(ray r, const vec *centre, int id) {
  hit h;
  h.id = -1;
  float t = norm(add(r.from, scaled(*centre, -1))) - norm(r.along);
  if (t < 0) return h;
  h.t = t, h.id = id;
  return h;
}

static void difference(float *d, const float *a, const float *b) {
  for (int k = 0; k < 3; k++) d[k] = a[k] - b[k];
}
static float dot(const float a[3], const float b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static void orbits(int n) {
  vec z, last;
  for (int i = 0; i < n; i++) {
    int count;
    for (count = 0, z = last = points[i]; count < 20 && norm(z) < 4; count++, z = add(square(z), points[i]))
      last = z;
    z = (vec){z.y, z.x};
    kept[i] = count & 1 ? z : count & 2 ? last : (vec){.y = 1};
    counts[i] = count;
  }
}

static void rays(int n) {
  for (int i = 0; i < n; i++) {
    const ray r = {.from = points[i], .along = {0.25f, 0.5f}};
    hit best = {1e9, -1};
    for (int k = 0; k < n; k++) {
      hit h = meet(r, &kept[k], k);
      if (h.id >= 0 && h.t < best.t) best = h;
    }
    counts[i] += 32 * best.id + (int)square(r.from).y;
  }
}

/* The place of each copy must be found once, before any field changes. */
static void packs(int n, node *out) {
  for (int i = 0; i < n; i++) {
    node at = nodes[i];
    at = nodes[at.next];
    at.v[1] += at.v[0];
    *out++ = at;
    nodes[nodes[i].next] = at;
  }
}

static void forces(int n) {
  float d[3];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      difference(d, places[j], places[i]);
      float pull = 1 / sqrtf(dot(d, d) + 1);
      for (int k = 0; k < 3; k++) pulls[i][k] += pull * d[k];
    }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : N;
  for (int i = 0; i < N; i++) {
    points[i].x = (float)(i % 9) / 4 - 1.5f, points[i].y = (float)(i % 7) / 8;
    nodes[i].next = i % 3 ? i * 11 % N : i, nodes[i].v[0] = i, nodes[i].v[1] = i % 5;
    places[i][i % 3] = (float)i / 8;
  }
  orbits(n);
  rays(n);
  packs(n, walked);
  forces(n);
  for (int i = 0; i < N; i++)
    printf("%d %a %a %d %d %d %a %a\n", counts[i], kept[i].x, kept[i].y, walked[i].next, walked[i].v[1],
           nodes[i].v[1], pulls[i][0], pulls[i][2]);
  return 0;
}
