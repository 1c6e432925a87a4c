/* Link with -Wl,--wrap=malloc,--wrap=calloc, which leaves the allocations of libraries alone. */
#define _GNU_SOURCE
#include "surroundings.h"
#include <errno.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

unsigned long long bits(void) {
  static unsigned long long seed = 1;
  seed = seed * 6364136223846793005ull + 1442695040888963407ull;
  return seed ^ seed >> 32;
}
int small(void) { return (int)(bits() % 256) - 128; }
double real(void) { return bits() % 8 ? (int)(bits() >> 33) / 1073741827.0 - 1 : small() / 64 * 0.5; }
double special(void) { return bits() % 4 ? real() : (double[]){0.0, -0.0, 0.0 / 0.0, -1 / 0.0}[bits() % 4]; }
double awkward(void) { return bits() % 4 ? small() / 97.0 : bits() % 4 ? 0.0 : -0.0; }

static struct block {
  char *start;
  size_t pages;
} blocks[32];
static size_t block_count, page;

void *fenced(size_t bytes, int at_start) {
  page = sysconf(_SC_PAGESIZE);
  size_t pages = (bytes + page - 1) / page;
  char *start = (char *)mmap(0, (pages + 2) * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + page;
  mprotect(start, pages * page, PROT_READ | PROT_WRITE);
  blocks[block_count++] = (struct block){start, pages};
  return at_start ? start : start + pages * page - bytes;
}

static struct block *block_of(const char *element) {
  struct block *block = blocks;
  while (element < block->start || element > block->start + block->pages * page) block++;
  return block;
}

void seal(const void *element, enum seal how) {
  struct block *block = block_of(element);
  if (how == READ_ONLY) mprotect(block->start, block->pages * page, PROT_READ);
  for (size_t odd = 1; how != READ_ONLY && odd < block->pages; odd += 2)
    mprotect(block->start + odd * page, page, how == PARTLY_READ_ONLY ? PROT_READ : PROT_NONE);
}

int is_open(const void *element) {
  return ((const char *)element - block_of(element)->start) / page % 2 == 0;
}

size_t allocated;
static size_t granted[32], grant_count;
static int lacks_memory;

void grant(size_t bytes) { granted[grant_count++] = bytes; }

/* A shrunk allocation asks for one element, or for a row of a granted block. Both get it. */
static int is_refused(size_t bytes) {
  if (!lacks_memory || bytes <= sizeof(long double)) return 0;
  for (size_t g = 0; g < grant_count; g++)
    if (granted[g] && granted[g] % bytes == 0) return 0;
  errno = ENOMEM;
  return 1;
}

void *__real_malloc(size_t bytes), *__real_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t bytes) { return is_refused(bytes) ? 0 : __real_malloc(bytes); }
void *__wrap_calloc(size_t count, size_t size) {
  return is_refused(count * size) ? 0 : __real_calloc(count, size);
}

/* Whether a result is inexact or tiny depends on what the compiler folds. */
#define EXCEPTIONS (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW)

/* The modes change from call to call, so a thread that keeps those it started with goes wrong. */
void enter(int conditions) {
  static int calls;
  calls++;
  if (conditions & ROUNDS) fesetround((int[]){FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[calls % 4]);
#ifdef __SSE__
  if (conditions & FLUSHES && calls % 2 == 0) _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif
  feclearexcept(FE_ALL_EXCEPT);
  if (conditions & TRAPS) feenableexcept(EXCEPTIONS);
  lacks_memory = conditions & LACKS_MEMORY;
  errno = EINTR;
}

void leave(int conditions) {
  int error = errno, raised = fetestexcept(EXCEPTIONS);
  fesetenv(FE_DFL_ENV);
  lacks_memory = 0;
  if (conditions & READS_ERRNO) note("errno", error);
  if (conditions & READS_FLAGS) note("flags", raised);
  for (size_t b = 0; b < block_count; b++) mprotect(blocks[b].start, blocks[b].pages * page, PROT_READ);
}

static unsigned long long hash;

/* The sign of a NaN is the compiler's choice. */
void observe(long double value) {
  double parts[2] = {value, value - (double)value};
  unsigned long long words[2] = {1, 1};
  if (parts[0] == parts[0]) memcpy(words, parts, 8);
  if (parts[1] == parts[1]) memcpy(words + 1, parts + 1, 8);
  hash = (hash ^ words[0] ^ 3 * words[1]) * 0x9e3779b97f4a7c15ull;
  hash ^= hash >> 32;
}

void note(const char *name, long value) { printf("%s %ld, ", name, value); }

void report(long n, long m, long p) {
  if (allocated) note("allocated", (long)allocated);
  printf("%ld %ld %ld: %016llx\n", n, m, p, hash);
  hash = allocated = grant_count = 0;
  for (; block_count; block_count--)
    munmap(blocks[block_count - 1].start - page, (blocks[block_count - 1].pages + 2) * page);
}

void in_a_child(void (*call)(void)) {
  int status;
  fflush(stdout);
  if (fork() == 0) {
    alarm(10);
    call();
    fflush(stdout);
    _exit(0);
  }
  wait(&status);
  printf("the child ended with status %d\n", status);
}

/* A thread that does not block the signal takes it, which ends the process. */
void with_a_signal_blocked(void (*call)(void)) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  sigprocmask(SIG_BLOCK, &set, 0);
  kill(getpid(), SIGUSR1);
  call();
  sigpending(&set);
  printf("pending: %d\n", sigismember(&set, SIGUSR1));
}

static void end_well(int signal) {
  flockfile(stdout);
  printf("signal %d\n", signal);
  fflush(stdout);
  _exit(0);
}

void expect_aborts(void) { signal(SIGABRT, end_well); }
