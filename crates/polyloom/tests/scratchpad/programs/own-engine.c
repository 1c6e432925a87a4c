/* The hooks are defined in the file itself, and their loops must not use the scratchpad. */
#define DEFAULT_HOOKS
#include "../harness.h"

static void move(char *restrict to, const char *restrict from, long count) {
  for (long at = 0; at < count; at++) to[at] = from[at];
}

static void engine(void *to, const void *from, long count) { move(to, from, count); }

#define POLYLOOM_DMA_START(tag, to, from, rows, count, to_pitch, from_pitch) engine(to, from, count)
#define POLYLOOM_DMA_WAIT(tag)

void kernel(int n, const float *restrict x, float *restrict y) {
  for (int i = 0; i < n; i++) y[i] += 2 * x[i];
}

void run(int n) { kernel(n, floats(n), floats(n)); }
