/* The rest of runtime.c, for a machine with an operating system.
 *
 * How far a function reaches through a pointer is found by running it. Each pointer leads into the
 * middle of reserved address space, which is mapped and filled as a first, serial call touches it.
 * The second call finds the data as new, and is timed. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum { CHUNK = 1 << 16, MOST_MADE_UP_SIZE = 100 };
#define REACH (sizeof(void *) > 4 ? 4LL << 30 : 64LL << 20)

static struct timespec start;

static void reserve(Block *block) {
  char *space = mmap(0, 2 * REACH, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  block->base = (char *)required(space == MAP_FAILED ? 0 : space) + REACH;
}

static void extend(int number, siginfo_t *fault, void *context) {
  (void)context;
  for (Block *block = blocks; block < blocks + MOST_BLOCKS; block++) {
    long long chunk = ((char *)fault->si_addr - block->base) & -(long long)CHUNK;
    int is_below = chunk < block->low;
    long long low = is_below ? chunk : block->high, high = is_below ? block->low : chunk + CHUNK;
    if (!block->base || chunk < -REACH || chunk >= REACH || low >= high ||
        mprotect(block->base + low, high - low, PROT_READ | PROT_WRITE))
      continue;
    fill(block, low, high);
    *(is_below ? &block->low : &block->high) = is_below ? low : high;
    return;
  }
  signal(number, SIG_DFL);
}

/* Made-up data may be taken for a size. So all blocks, and all that the function allocates, may add only
 * so much to the memory in use, of which a sanitizer has reserved a lot. */
static void limit_memory(void) {
  const long long page = sysconf(_SC_PAGESIZE), half = sysconf(_SC_PHYS_PAGES) * page / 2;
  const long long most = greatest_size > MOST_MADE_UP_SIZE || half < 1 << 30 ? half : 1 << 30;
  long long pages = 0;
  struct rlimit limit;
  FILE *usage = fopen("/proc/self/statm", "r");
  if (usage && fscanf(usage, "%*s %*s %*s %*s %*s %lld", &pages) == 1 && !getrlimit(RLIMIT_DATA, &limit) &&
      (rlim_t)(pages * page + most) < limit.rlim_cur) {
    limit.rlim_cur = pages * page + most;
    setrlimit(RLIMIT_DATA, &limit);
  }
  if (usage)
    fclose(usage);
}

static void call(int function) {
  struct sigaction action = {.sa_flags = SA_SIGINFO};
  action.sa_sigaction = extend;
  limit_memory();
  sigaction(SIGSEGV, &action, 0);
  sigaction(SIGBUS, &action, 0);
#ifdef _OPENMP
  int threads = omp_get_max_threads();
  omp_set_num_threads(1);
#endif
  polyloom_driver_call(function);
#ifdef _OPENMP
  omp_set_num_threads(threads);
#endif
  is_measured = 1;
  polyloom_driver_call(function);
}

static void print_real(long double value) { printf("%.17Le\n", value); }

void polyloom_driver_start(void) { clock_gettime(CLOCK_MONOTONIC, &start); }

void polyloom_driver_stop(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  double seconds = now.tv_sec - start.tv_sec + 1e-9 * (now.tv_nsec - start.tv_nsec);
  if (is_measured)
    fprintf(stderr, "kernel_seconds=%.6f\n", seconds);
}
