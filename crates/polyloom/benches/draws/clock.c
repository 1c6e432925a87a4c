/* The `main` of every program: `PROGRAM MODE CALLS N M P`.

   time    Prints a hash of the first call's results, and the seconds that a call takes. The data is
           restored after every CALLS calls, while the clock stands.
   hash    Prints only the hash.
   screen  Prints how many calls in a row, up to CALLS, end without a trap of the sanitizer and
           without a subnormal, infinite or invalid result. */
#define _GNU_SOURCE
#include <fenv.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define BATCHES 5
#define BATCH_SECONDS 1e-3
/* No batch starts after this. */
#define PATIENCE 25e-3

double checksum;

unsigned bits(void) {
  static uint64_t seed = 1;
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return seed >> 32;
}
int small(void) { return (int)(bits() >> 24) - 128; }
double real(void) { return (int)(bits() | 1) / 2147483659.0; }

static struct block {
  char *start, *pattern;
  size_t period, bytes;
} blocks[64], *blocks_end = blocks;

#define EACH_PERIOD(block) \
  for (size_t at = 0, length; \
       length = block->bytes - at < block->period ? block->bytes - at : block->period; at += length)

/* Repeats the start of a block all over it, and remembers it. */
void spread(void *start, size_t period, size_t bytes) {
  struct block *block = blocks_end++;
  *block = (struct block){start, memcpy(malloc(period), start, period), period, bytes};
  EACH_PERIOD(block) memcpy(block->start + at, block->pattern, length);
}

/* What has not changed is not written, so that it stays in the caches of other threads. */
static void restore(void) {
  for (struct block *block = blocks; block < blocks_end; block++)
    EACH_PERIOD(block)
      if (memcmp(block->start + at, block->pattern, length))
        memcpy(block->start + at, block->pattern, length);
}

static uint64_t mix(uint64_t hash, const void *start, size_t bytes) {
  uint64_t word = 0;
  memcpy(&word, start, bytes);
  return ((hash << 29 | hash >> 35) ^ word) * 0x9e3779b97f4a7c15u;
}

static uint64_t hash_of_changes(void) {
  uint64_t hash = mix(0, &checksum, 8);
  for (struct block *block = blocks; block < blocks_end; block++)
    EACH_PERIOD(block) {
      const char *next = block->start + at, *end = next + length;
      if (!memcmp(next, block->pattern, length)) continue;
      for (; end - next >= 8; next += 8) hash = mix(hash, next, 8);
      hash = mix(hash + at, next, end - next);
    }
  return hash;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static char mode;
static long most_calls;
static volatile long clean_calls = -1;

static void end_screening(int signal) {
  (void)signal;
  printf("%ld\n", clean_calls);
  fflush(stdout);
  _exit(0);
}

static long next_screened(void) {
  if (clean_calls < 0) feclearexcept(FE_ALL_EXCEPT);
  if (fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT) || ++clean_calls == most_calls) end_screening(0);
  return 1;
}

/* What it costs to read the clock. */
static double idle = INFINITY;

static long next_timed(void) {
  static long calls, unrestored, batch_calls, batches;
  static double start, first_start, batch_start, batch_seconds, best = INFINITY;
  double end = now();
  if (calls == 0) return calls = 1;
  if (unrestored == 0) {
    /* The first call has mapped the memory and started the threads. */
    printf("%016llx\n", (unsigned long long)hash_of_changes());
    if (mode == 'h') return 0;
    unrestored = 1;
    first_start = batch_start = now();
  } else {
    batch_seconds += end - start - idle;
    batch_calls += calls;
    if (end - batch_start >= BATCH_SECONDS) {
      best = fmin(best, batch_seconds / batch_calls);
      if (++batches == BATCHES || end - first_start > PATIENCE) {
        printf("%g\n", fmax(best, 1e-9));
        return 0;
      }
      batch_start = end;
      batch_seconds = batch_calls = 0;
    }
    if (end - start < BATCH_SECONDS / 4) calls = 2 * calls < most_calls ? 2 * calls : most_calls;
  }
  if (unrestored + calls > most_calls) {
    restore();
    unrestored = 0;
  }
  unrestored += calls;
  start = now();
  return calls;
}

/* How often to call the kernel before asking again. */
long next_calls(void) { return mode == 's' ? next_screened() : next_timed(); }

extern int omp_get_max_threads(void) __attribute__((weak));

/* Both versions run where OpenMP binds its first thread, once that has seen all processors. */
static void bind_to_first_processor(void) {
  cpu_set_t allowed, first;
  int processor = 0;
  if (omp_get_max_threads) omp_get_max_threads();
  if (sched_getaffinity(0, sizeof allowed, &allowed)) return;
  while (!CPU_ISSET(processor, &allowed)) processor++;
  CPU_ZERO(&first);
  CPU_SET(processor, &first);
  sched_setaffinity(0, sizeof first, &first);
}

void run_at(long n, long m, long p);

int main(int count, char **arguments) {
  if (count != 6) return 2;
  mode = arguments[1][0];
  most_calls = atol(arguments[2]);
  setrlimit(RLIMIT_CPU, &(struct rlimit){20, 20});
  if (mode == 's') {
    signal(SIGILL, end_screening);
    signal(SIGTRAP, end_screening);
  }
  if (mode == 't') bind_to_first_processor();
  for (int trial = 0; trial < 100; trial++) {
    double start = now();
    idle = fmin(idle, now() - start);
  }
  run_at(atol(arguments[3]), atol(arguments[4]), atol(arguments[5]));
  return 0;
}
