/* What a test program gets from `harness.c`. Each defines `run`, which calls its `kernel` at one size. */
#include <stdint.h>

void dma_start(int tag, void *to, const void *from, long rows, long bytes, long to_pitch, long from_pitch);
void dma_wait(int tag);
#ifndef DEFAULT_HOOKS
#define POLYLOOM_DMA_START dma_start
#define POLYLOOM_DMA_WAIT(tag) dma_wait(tag)
#endif

/* Arrays of random values, with no room to spare. Their final contents are part of the result. */
void *bytes(long count);
float *floats(long count);
/* The same for an array that the program declares. */
void use_bytes(void *array, long count);
void use_floats(void *array, long count);
void run(int n);
