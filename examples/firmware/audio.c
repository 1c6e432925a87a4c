/* One block of an audio chain in Q15: pre-emphasis, a low-pass filter that keeps every second sample,
 * and a smoothed gain that saturates. The block starts with the history that the filters need. */
#include <stdint.h>

#define TAPS 8
#define BLOCK 512
#define KEPT (BLOCK + 2)
#define SAMPLES (2 * KEPT + TAPS)

int16_t in[SAMPLES + 1], out[BLOCK];
static int16_t emphasized[SAMPLES], decimated[KEPT];
static const int16_t low_pass[TAPS] = {-620, 1130, 5810, 10064, 10064, 5810, 1130, -620};

static inline int16_t saturate(int32_t v) { return v > 32767 ? 32767 : v < -32768 ? -32768 : v; }

void process_block(void) {
  for (int i = 0; i < SAMPLES; i++)
    emphasized[i] = (in[i + 1] - ((31130 * in[i]) >> 15)) >> 1;
  for (int i = 0; i < KEPT; i++) {
    int32_t sum = 1 << 14;
    for (int k = 0; k < TAPS; k++)
      sum += low_pass[k] * emphasized[2 * i + k];
    decimated[i] = saturate(sum >> 15);
  }
  for (int i = 0; i < BLOCK; i++)
    out[i] = saturate((decimated[i] + 2 * decimated[i + 1] + decimated[i + 2]) * 3 >> 2);
}
