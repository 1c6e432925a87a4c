// Strings as tables, and unions that a helper declares to take a number's bits.
// options: --scheduler pluto --thread-work 0
// options: --at-any-size --thread-work 0
// sizes: 0 1 37
// optimized-in: encode
// optimized-in: spell
// optimized-in: approximate
// report-has: a string cannot be modelled
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#define DIGITS "0123456789" "abcdef"

void encode(int n, unsigned char in[40][40], char out[40][120]) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) {
      out[y][3 * x] = DIGITS[in[y][x] >> 4];
      out[y][3 * x + 1] = (in[y][x] & 15)[DIGITS];
      out[y][3 * x + 2] = "'\"\\\n\x41\101 "[in[y][x] & 7];
    }
}

static char letter(int v) {
  static const char upper[] = "ABCD";
  const char *lower = "abcd";
  return v & 8 ? upper[v & 3] : v & 4 ? lower[v & 3] : "-+*/"[v & 3];
}

void spell(int n, unsigned char in[40][40], char out[40][120]) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) out[y][x] ^= letter(in[y][x]);
}

static float fast_exp(float x) {
  union { float f; int32_t i; } u;
  u.i = (int32_t)(12102203.0f * x) + 1064866805;
  return u.f;
}

static float fast_log(float x) {
  typedef union bits { uint32_t i; float f; } bits;
  bits u = {.f = x};
  return (float)(u.i >> 16) + (float)((union { float f; uint32_t i; }){x}.i & 255);
}

void approximate(int n, unsigned char in[40][40], float out[40][40]) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) out[y][x] = fast_log(fast_exp(in[y][x] / 64.0f));
}

// The sign of `char` would decide these values, and the width of `wchar_t` those.
void unusual(int n, int out[40]) {
  for (int i = 0; i < n; i++) out[i] = "\377\200"[i & 1];
  for (int i = 0; i < n; i++) out[i] += L"\x100z"[i & 1];
}

int main(int argc, char **argv) {
  static unsigned char in[40][40];
  static char text[40][120];
  static float reals[40][40];
  static int codes[40];
  int n = argc > 1 ? atoi(argv[1]) : 9;
  for (int e = 0; e < 1600; e++) in[e / 40][e % 40] = (unsigned char)(e * 37);
  encode(n, in, text);
  spell(n, in, text);
  approximate(n, in, reals);
  unusual(n, codes);
  uint32_t sum = 0;
  for (int e = 0; e < 4800; e++)
    sum = sum * 31 + text[e / 120][e % 120] + (int)reals[e / 120][e % 40] + codes[e % 40];
  printf("%u\n", sum);
  return 0;
}
