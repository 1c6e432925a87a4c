/* Linked into a kernel whose misses are counted. */
#include <stdio.h>
#include <stdlib.h>

/* Not fprintf, which hash_dump.h replaces. */
void probe_size(const char *name, long value) { dprintf(2, "\nsize %s=%ld\n", name, value); }

/* Empties the caches, as the estimates assume. */
void probe_start(long cache_bytes) {
  volatile char *other = calloc(2, cache_bytes);
  for (long at = 0; other && at < 2 * cache_bytes; at += 64)
    other[at] = 1;
}

void probe_stop(void) { exit(0); }
