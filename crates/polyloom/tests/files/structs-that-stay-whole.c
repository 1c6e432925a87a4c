// Padding that goes to memory, unions, bit-fields and constant members keep a struct whole.
// sizes: 0 1 40
// expect: preserved
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 40 };
typedef struct { char tag; int value; } padded;
typedef union { float real; unsigned bits; } pun;
typedef struct { unsigned low : 3; int high : 5; } flags;
typedef struct { const int k; int v; } fixed;
static padded from[N], to[N];
static unsigned out[N];

static pun flipped(pun p) { p.bits ^= 0x80000000u; return p; }
static flags bumped(flags f, int by) { f.low += by; f.high = by % 16; return f; }
static fixed made(int k) { fixed f = {k, 2 * k}; return f; }
static int total(fixed f) { return f.k + f.v; }

static void copies(int n) {
  for (int i = 0; i < n; i++) {
    padded p = from[i];
    to[i] = p;
  }
}

static void puns(int n) {
  for (int i = 0; i < n; i++) {
    pun p;
    p.real = (float)i;
    out[i] = flipped(p).bits;
  }
}

static void narrows(int n) {
  for (int i = 0; i < n; i++) {
    flags f = {1, 0};
    f = bumped(bumped(f, i), 3 * i);
    out[i] += (unsigned)(f.low - 9 < 0) + f.low + (unsigned)f.high;
  }
}

static void constants(int n) {
  for (int i = 0; i < n; i++) out[i] += (unsigned)total(made(i));
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : N;
  memset(from, 7, sizeof from);
  copies(n), puns(n), narrows(n), constants(n);
  printf("%d\n", memcmp(from, to, (size_t)n * sizeof *to));
  for (int i = 0; i < N; i++) printf("%u\n", out[i]);
  return 0;
}
