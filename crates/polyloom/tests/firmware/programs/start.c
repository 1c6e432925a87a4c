/* Start-up code without a heap or system calls of newlib's, so a program that needs any fails to link.
 * It makes a CALL on FRAMES random inputs, and writes a hash of each output. */
#include <stdint.h>

/* A pipeline with frames of its own replaces these. */
__attribute__((weak, aligned(8))) uint8_t in[IN_BYTES], out[OUT_BYTES];
void kernel(), sharpen(), process_block(), thumbnail();

enum { LINUX_EXIT = 1, LINUX_WRITE = 4 };

__attribute__((naked, noinline)) void start_linux(long a, long b, long c, long number) {
  __asm__("push {r7}\n movs r7, r3\n svc 0\n pop {r7}\n bx lr");
}

void _start(void) {
  uint32_t random = 1;
  for (int frame = 0; frame < FRAMES; frame++) {
    for (int i = 0; i < IN_BYTES; i++)
      in[i] = (random = random * 1103515245 + 12345) >> 24;
    CALL;
    uint32_t hash = 0;
    for (int i = 0; i < OUT_BYTES; i++)
      hash = hash * 31 + out[i];
    start_linux(1, (long)&hash, sizeof hash, LINUX_WRITE);
  }
  start_linux(0, 0, 0, LINUX_EXIT);
}
