// An accumulator that wraps is computed from the counter, unless the loop has another name for it.
// options: --at-any-size --thread-work 0
// sizes: 0 1 37 300
// optimized-in: mix
// optimized-in: tone
// optimized-in: discriminate
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { uint32_t phase, step; int sine[64]; } oscillator;
typedef struct { short re, im; } sample;

void mix(oscillator *o, const int *in, uint32_t *out, unsigned n) {
  for (unsigned i = 0; i < n; i++) {
    out[i] = in[i] * o->sine[o->phase >> 26];
    o->phase += o->step;
    out[i] += o->phase >> 30;
  }
}

uint64_t tone(uint64_t phase, int step, const int *sine, uint32_t *out, int n) {
  for (int i = -2; i <= n; i++) {
    phase += step * 99991LL * 1234567;
    out[i + 2] += sine[phase >> 58];
  }
  return phase;
}

void sweep(oscillator *o, uint32_t *out, int n) {
  for (int i = 0; i < n; i++) {
    out[i] += o->sine[o->phase >> 26];
    o->phase += o->step;
    o->step += 0x123456;
  }
}

void watched(oscillator *o, const oscillator *same, uint32_t *out, int n) {
  for (int i = 0; i < n; i++) {
    out[i] += o->sine[o->phase >> 26] + same->phase;
    o->phase += o->step;
  }
}

void discriminate(const sample *in, float *out, int n) {
  sample before = {3, -2};
  for (int i = 0; i < n; i++) {
    out[i] = (float)(in[i].im * before.re - in[i].re * before.im) / (in[i].re * in[i].re + 1);
    before = in[i];
  }
}

int main(int argc, char **argv) {
  static oscillator o = {0xf0000000u, 0x1d3a5c71u, {0}};
  static int in[310];
  static uint32_t out[310];
  static sample samples[310];
  static float audio[310];
  int n = argc > 1 ? atoi(argv[1]) : 9;
  for (int e = 0; e < 310; e++) {
    o.sine[e % 64] = in[e] = e * 37 % 101;
    samples[e] = (sample){e % 13, e % 7};
  }
  mix(&o, in, out, n);
  // The output is the phase itself.
  mix(&o, in, &o.phase, n > 0);
  uint64_t sum = tone(7, -n * 3000, o.sine, out, n);
  sweep(&o, out, n);
  watched(&o, &o, out, n);
  discriminate(samples, audio, n);
  for (int e = 0; e < 310; e++) sum = sum * 31 + out[e] + (int)(audio[e] * 64);
  printf("%llu %u\n", (unsigned long long)sum, o.phase);
  return 0;
}
