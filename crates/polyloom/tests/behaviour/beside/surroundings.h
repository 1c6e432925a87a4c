/* What a random program has around its kernel. The definitions are in another file, where neither
   polyloom nor the compiler can see them. */
#include <stdlib.h>

/* Data. */
unsigned long long bits(void);
int small(void);
double real(void);
/* Often a zero of either sign, a NaN or an infinity. */
double special(void);
/* Often zero or negative, and never so small that dividing by it overflows. */
double awkward(void);

/* Results. */
void observe(long double value);
void note(const char *name, long value);
/* Prints the hash of what was observed, and starts a new one. */
void report(long n, long m, long p);

/* The conditions under which a kernel runs. */
enum { READS_FLAGS = 1, TRAPS = 2, READS_ERRNO = 4, ROUNDS = 8, FLUSHES = 16, LACKS_MEMORY = 32 };
void enter(int conditions);
void leave(int conditions);
/* Lets allocations of this size succeed while memory is lacking. */
void grant(size_t bytes);

/* A block that starts or ends at a guard page. It lasts until the next report. */
void *fenced(size_t bytes, int at_start);
/* Until the kernel is left, its pages are read-only, or every other one is read-only or unreadable. */
enum seal { READ_ONLY, PARTLY_READ_ONLY, PARTLY_UNREADABLE };
void seal(const void *block, enum seal how);
/* Whether the partial seals of a fenced block leave this element alone. */
int is_open(const void *element);

/* What happens after the first calls. */
void in_a_child(void (*call)(void));
void with_a_signal_blocked(void (*call)(void));
/* From now on, a failed assertion is a result and ends the program well. */
void expect_aborts(void);

/* Wrappers of `malloc`. */
extern size_t allocated;
static inline void *checked(size_t bytes) {
  void *block = malloc(bytes);
  if (!block) abort();
  return block;
}
static inline void *counted(size_t bytes) {
  void *block = malloc(bytes);
  if (!block || (allocated += bytes) > (size_t)-1 / 2) abort();
  return block;
}
static inline void *logged(size_t bytes) {
  note("allocation", (long)bytes);
  return malloc(bytes);
}
#define COUNTED(bytes) malloc((allocated += (bytes), (bytes)))

/* Code that depends on the build. */
#ifdef DEBUG
#define TRACE(value) observe(value)
#define DUMP(type, block, count) \
  for (size_t e = 0; e < (count); e++) observe(((const type *)(block))[e])
#else
#define TRACE(value)
#define DUMP(type, block, count)
#endif
static inline double tilted(double x) {
#ifdef DEBUG
  return -x;
#else
  return x;
#endif
}
