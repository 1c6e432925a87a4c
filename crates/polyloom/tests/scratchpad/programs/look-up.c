/* A table that data indexes, and stores that data decides on. Both stay where they are. */
#include "../harness.h"

void kernel(int n, const uint8_t *restrict in, const uint8_t *restrict table, uint8_t *restrict out, uint8_t *restrict marks) {
  for (int i = 0; i < n; i++) {
    out[i] = table[in[i]];
    if (in[i] > 200) marks[i] = 1;
  }
}

void run(int n) { kernel(n, bytes(n), bytes(256), bytes(n), bytes(n)); }
