// Counts how a kernel shares out its work, in the basic blocks that -fsanitize-coverage=trace-pc
// reports. The linker routes GNU OpenMP's entry points and malloc through here. No count depends on
// the clock: iterations that are handed out one at a time go, in order, to the share that is least.
//
// Each argument is the size for one call, after which a line tells the largest team, all the blocks,
// the blocks on the longest path, and the bytes of the largest allocation. `own` instead leads a team
// of the program's own, and tells how many of its workers it has met before. `held` calls the
// kernel on another thread, which then stays at the start of its team for good.
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_THREADS = 64, MOST_ITERATIONS = 1 << 16 };

void kernel(int n, float *a, float *b, float *c);
void __real_GOMP_parallel(void (*)(void *), void *, unsigned, unsigned);
bool __real_GOMP_loop_nonmonotonic_dynamic_start(long, long, long, long, long *, long *);
bool __real_GOMP_loop_nonmonotonic_dynamic_next(long *, long *);
void *__real_malloc(size_t);

static __thread long blocks, lowest, current;
static long shares[MOST_THREADS], iterations[MOST_ITERATIONS], total, path, team, bytes, size;
static void (*body)(void *);
static float *arrays[3];
static __thread bool is_held;
static sem_t has_arrived;

void __sanitizer_cov_trace_pc(void) { blocks++; }

void *__wrap_malloc(size_t asked) {
  // The team tries a power of two to see that there is memory.
  if (asked & (asked - 1) && (long)asked > bytes) bytes = asked;
  return __real_malloc(asked);
}

bool __wrap_GOMP_loop_nonmonotonic_dynamic_start(long from, long to, long step, long chunk,
                                                 long *first, long *end) {
  const bool found = __real_GOMP_loop_nonmonotonic_dynamic_start(from, to, step, chunk, first, end);
  lowest = from, current = *first - from, blocks = 0;
  return found;
}

bool __wrap_GOMP_loop_nonmonotonic_dynamic_next(long *first, long *end) {
  if (current < 0 || current >= MOST_ITERATIONS) abort();
  iterations[current] = blocks, blocks = 0;
  const bool found = __real_GOMP_loop_nonmonotonic_dynamic_next(first, end);
  current = *first - lowest;
  return found;
}

static void counted(void *data) {
  body(data);
  shares[omp_get_thread_num()] = blocks, blocks = 0;
  if (!omp_get_thread_num()) size = omp_get_num_threads();
}

void __wrap_GOMP_parallel(void (*function)(void *), void *data, unsigned threads, unsigned flags) {
  while (is_held) sem_post(&has_arrived), pause();
  total += blocks, path += blocks, blocks = 0, body = function;
  __real_GOMP_parallel(counted, data, threads, flags);
  for (int at = 0; at < MOST_ITERATIONS; at++) {
    long *least = shares;
    for (int t = 1; iterations[at] && t < size; t++)
      if (shares[t] < *least) least = shares + t;
    *least += iterations[at], iterations[at] = 0;
  }
  long longest = 0;
  for (int t = 0; t < size; t++) total += shares[t], longest = shares[t] > longest ? shares[t] : longest;
  path += longest, team = size > team ? size : team;
}

static int known_workers(void) {
  static __thread int is_known;
  int known = 0;
#pragma omp parallel reduction(+ : known)
  known = is_known, is_known = 1;
  return known;
}

static void *held(void *nothing) {
  is_held = true;
  kernel(3000, arrays[0], arrays[1], arrays[2]);
  return nothing;
}

int main(int count, char **words) {
  pthread_t other;
  sem_init(&has_arrived, 0, 0);
  for (int at = 0; at < 3; at++) arrays[at] = calloc(1 << 24, sizeof(float));
  for (int at = 1; at < count; at++) {
    total = path = bytes = blocks = 0, team = 1;
    if (!strcmp(words[at], "own")) {
      printf("%d 0 0 0\n", known_workers());
    } else if (!strcmp(words[at], "held")) {
      pthread_create(&other, NULL, held, NULL);
      sem_wait(&has_arrived);
    } else {
      kernel(atoi(words[at]), arrays[0], arrays[1], arrays[2]);
      printf("%ld %ld %ld %ld\n", team, total + blocks, path + blocks, bytes);
    }
  }
}
