/* Preloaded into a run, it logs each thread's stack for every millisecond that the thread computes:
 *
 *   process thread milliseconds [tab module tab offset]...
 *
 * A module that is left out is that of the frame before. The signal is one that programs ignore unless
 * they ask for it, and the timers end at `exec`, so neither can end a program that lacks the handler. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SIGNAL = SIGURG, PERIOD = 1000000, MOST_FRAMES = 48, OWN_FRAMES = 2 };

typedef struct { char text[4096]; size_t length; } Line;
typedef struct { ElfW(Addr) address, base; const char *name; } Place;
typedef struct { void *(*function)(void *), *argument; } Start;

static char log_path[PATH_MAX], program[PATH_MAX], directory[PATH_MAX];
static pthread_key_t timer_key;

static void add_text(Line *line, const char *text) {
  while (*text && line->length + 1 < sizeof line->text) line->text[line->length++] = *text++;
}

static void add_number(Line *line, const char *before, unsigned long number) {
  char digits[24] = {0}, *first = digits + sizeof digits - 1;
  do *--first = '0' + number % 10; while (number /= 10);
  add_text(line, before);
  add_text(line, first);
}

static int find_module(struct dl_phdr_info *module, size_t size, void *data) {
  Place *place = data;
  (void)size;
  for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++)
    if (part->p_type == PT_LOAD && place->address - module->dlpi_addr - part->p_vaddr < part->p_memsz) {
      place->base = module->dlpi_addr;
      place->name = *module->dlpi_name ? module->dlpi_name : program;
      return 1;
    }
  return 0;
}

static void sample(int number, siginfo_t *event, void *context) {
  void *frames[MOST_FRAMES];
  const char *last = 0;
  const int before = errno;
  Line line;
  (void)number, (void)context;
  if (event->si_code != SI_TIMER) return;
  const int count = backtrace(frames, MOST_FRAMES);
  line.length = 0;
  add_number(&line, "", getpid());
  add_number(&line, " ", syscall(SYS_gettid));
  add_number(&line, " ", 1 + event->si_overrun);
  for (int at = OWN_FRAMES; at < count; at++) {
    /* A return address may lie on the line after its call. */
    Place place = {(ElfW(Addr))frames[at] - (at > OWN_FRAMES), 0, 0};
    if (!dl_iterate_phdr(find_module, &place)) break;
    add_text(&line, "\t");
    if (place.name != last) {
      add_text(&line, *place.name == '/' ? "" : directory);
      add_text(&line, last = place.name);
    }
    add_number(&line, "\t", place.address - place.base);
  }
  line.text[line.length++] = '\n';
  /* A program may close every descriptor, or leave without running any destructor. */
  const int file = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file >= 0) (void)!write(file, line.text, line.length), close(file);
  errno = before;
}

static void start_timer(void) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGNAL};
  const struct itimerspec every = {{0, PERIOD}, {0, PERIOD}};
  const int before = errno;
  int timer;
  event._sigev_un._tid = syscall(SYS_gettid);
  if (!syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer)) {
    syscall(SYS_timer_settime, timer, 0, &every, 0);
    pthread_setspecific(timer_key, (void *)(timer + 1L));
  }
  errno = before;
}

static void stop_timer(void *timer) { syscall(SYS_timer_delete, (long)timer - 1); }

static void *start_thread(void *data) {
  const Start start = *(Start *)data;
  free(data);
  start_timer();
  return start.function(start.argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
  __typeof__(pthread_create) *const create = dlsym(RTLD_NEXT, "pthread_create");
  Start *const start = *log_path ? malloc(sizeof *start) : 0;
  if (!start) return create(thread, attributes, function, argument);
  *start = (Start){function, argument};
  const int failure = create(thread, attributes, start_thread, start);
  if (failure) free(start);
  return failure;
}

__attribute__((constructor)) static void begin(void) {
  const char *const path = getenv("POLYLOOM_SAMPLES");
  struct sigaction action = {.sa_flags = SA_SIGINFO | SA_RESTART};
  const int before = errno;
  void *frame;
  if (!path || pthread_key_create(&timer_key, stop_timer)) return;
  strncpy(log_path, path, sizeof log_path - 1);
  (void)!readlink("/proc/self/exe", program, sizeof program - 1);
  if (getcwd(directory, sizeof directory - 1)) strcat(directory, "/");
  /* Its first call loads the unwinder, which a handler must not do. */
  backtrace(&frame, 1);
  action.sa_sigaction = sample;
  sigaction(SIGNAL, &action, 0);
  pthread_atfork(0, 0, start_timer);
  start_timer();
  errno = before;
}
