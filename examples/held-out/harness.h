/* Sizes, made-up data, timing and hashing for the programs in this folder. */
#define _POSIX_C_SOURCE 199309L
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) static void
#define SIZE(usual) (argc > 1 ? atoi(argv[1]) : (usual))

static unsigned seed = 1;

/* Declares `name` as `count` elements from 0 up to `limit`. */
#define FILLED(type, name, count, limit)                         \
  const size_t name##_count = (count);                           \
  type *name = malloc((name##_count + 1) * sizeof(type));        \
  if (!name)                                                     \
    return 2;                                                    \
  for (size_t at = 0; at < name##_count; at++)                   \
  name[at] = (type)(((seed = seed * 1664525u + 1013904223u) >> 16) / 65536.0 * (limit))

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* Times the call, and prints a hash of the array `result`. */
#define MEASURE(call, result)                                       \
  const double start = now();                                       \
  call;                                                             \
  fprintf(stderr, "kernel_seconds=%.6f\n", now() - start);          \
  uint64_t hash = 14695981039346656037u;                            \
  for (size_t at = 0; at < result##_count * sizeof *result; at++)   \
    hash = (hash ^ ((unsigned char *)result)[at]) * 1099511628211u; \
  printf("%016llx\n", (unsigned long long)hash)
