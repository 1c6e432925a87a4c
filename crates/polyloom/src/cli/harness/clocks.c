/* Preloaded into the original program, to show which of its printed numbers are measurements.
 * Every reading of a clock finds it about $POLYLOOM_CLOCK_STEP seconds further ahead. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* The steps are uneven, so that ratios of times change too. */
static double lead(void) {
  static unsigned long readings;
  unsigned long count = __atomic_add_fetch(&readings, 1, __ATOMIC_RELAXED);
  const char *step = getenv("POLYLOOM_CLOCK_STEP");
  return step ? atoi(step) * (count * 1.2345678 + count * count % 7 / 7.0) : 0;
}

#define ADVANCE(seconds, parts, per_second)                      \
  do {                                                           \
    double ahead = lead() + (double)(parts) / (per_second);      \
    (seconds) += (long long)ahead;                               \
    (parts) = (ahead - (long long)ahead) * (per_second);         \
  } while (0)

int clock_gettime(clockid_t which, struct timespec *now) {
  int status = REAL(clock_gettime)(which, now);
  if (status == 0)
    ADVANCE(now->tv_sec, now->tv_nsec, 1e9);
  return status;
}

int timespec_get(struct timespec *now, int base) {
  return clock_gettime(CLOCK_REALTIME, now) == 0 ? base : 0;
}

/* Libraries disagree on the type of its second parameter, so it is defined under another name. */
int time_of_day(struct timeval *, void *) __asm__("gettimeofday");
int time_of_day(struct timeval *now, void *zone) {
  int status = REAL(gettimeofday)(now, zone);
  if (status == 0)
    ADVANCE(now->tv_sec, now->tv_usec, 1e6);
  return status;
}

time_t time(time_t *copy) {
  time_t now = REAL(time)(0) + lead();
  return copy ? *copy = now : now;
}

clock_t clock(void) { return REAL(clock)() + lead() * CLOCKS_PER_SEC; }

clock_t times(struct tms *used) {
  clock_t now = REAL(times)(used), ahead = lead() * sysconf(_SC_CLK_TCK);
  if (used)
    used->tms_utime += ahead, used->tms_stime += ahead;
  return now + ahead;
}

int resources_used(int, struct rusage *) __asm__("getrusage");
int resources_used(int who, struct rusage *used) {
  int status = REAL(getrusage)(who, used);
  if (status == 0) {
    ADVANCE(used->ru_utime.tv_sec, used->ru_utime.tv_usec, 1e6);
    ADVANCE(used->ru_stime.tv_sec, used->ru_stime.tv_usec, 1e6);
    used->ru_maxrss += lead() * 1024;
  }
  return status;
}
