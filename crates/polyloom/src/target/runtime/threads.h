// Threads that the rest of the program does not notice.

//: PL_THREADS PL_THREAD PL_TEAM PL_THREADED
// `omp.h` would not survive a macro of the user's with the name of one of its parameters.
/* Threads start only where they can be hidden from the rest of the program. */
#if defined _OPENMP && defined __linux__ && !defined __ANDROID__ && defined __GNUC__ && \
  (defined __clang__ || __GNUC__ >= 9) && (defined __SSE__ || defined __AARCH64EL__)
#define PL_THREADED
#pragma GCC visibility push(default)
int omp_get_max_threads(void), omp_get_thread_num(void), omp_get_num_threads(void);
#pragma GCC visibility pop
__attribute__((__unused__)) static inline int pl_threads(void) {
  const int pl_before = PL_ERRNO, pl_count = omp_get_max_threads();
  PL_ERRNO = pl_before;
  return pl_count;
}
#define PL_THREADS pl_threads()
#define PL_THREAD omp_get_thread_num()
#define PL_TEAM omp_get_num_threads()
#else
#define PL_THREADS 1
#define PL_THREAD 0
#define PL_TEAM 1
#endif

//: pl_repaid
/* The threads that some work repays, if the least work repays two. */
static inline pl_int pl_repaid(pl_int pl_work, pl_int pl_least) { return 2 * pl_work / pl_least; }

//: pl_strips
/* The most strips that leave each about this many rows. */
static inline pl_int pl_strips(pl_int pl_rows, pl_int pl_least) { return pl_max(pl_rows, 0) / pl_least + 1; }

//: pl_team pl_errno pl_ask
typedef struct { pl_int pl_wanted, pl_paid; int pl_errno, pl_most, pl_size, pl_claimed, pl_cancelling; } pl_team;

/* Tells the team of a loop with so many iterations, whose work repays so many threads. */
static inline void pl_ask(pl_team *pl_t, pl_int pl_iterations, pl_int pl_paid) {
  const pl_int pl_useful = pl_min(pl_iterations, pl_paid);
  pl_t->pl_wanted = pl_max(pl_t->pl_wanted, pl_useful);
  if (pl_iterations > 1) pl_t->pl_paid = pl_max(pl_t->pl_paid, pl_paid);
}

//: pl_start_team pl_end_team pl_raised PL_KEEP_FLAGS
/* OpenMP's workers stand in for the calling thread. They compute in its floating-point modes, hand
   back the flags that they raise, take no signal that they do not cause, and end before a fork. */
#ifdef PL_THREADED
#pragma GCC visibility push(default)
int omp_get_level(void), omp_get_dynamic(void);
void omp_set_num_threads(int);
/* The headers would bring names that this file may use for something else. */
extern int pl_pause(int) __asm__("omp_pause_resource_all"), pl_process(void) __asm__("getpid");
extern int pl_signal_mask(int, const void *, void *) __asm__("pthread_sigmask");
extern int pl_at_fork(void (*)(void), void (*)(void), void (*)(void)) __asm__("pthread_atfork");
extern int pl_create(unsigned long *, const void *, void *(*)(void *), void *) __asm__("pthread_create");
extern int pl_wait_for(unsigned long, void **) __asm__("pthread_join");
extern int pl_set_cancelling(int, int *) __asm__("pthread_setcancelstate");
/* OpenMP's own allocations go past a wrapper that the program is linked with. */
extern void *pl_real_malloc(__SIZE_TYPE__) __asm__("__real_malloc") __attribute__((__weak__));
extern void pl_real_free(void *) __asm__("__real_free") __attribute__((__weak__));
extern int pl_backtrace(void **, int) __asm__("__backtrace") __attribute__((__weak__));
extern void *pl_open(const char *, int) __asm__("dlopen") __attribute__((__weak__));
extern int pl_status_of(int, const char *, int, unsigned, void *) __asm__("statx") __attribute__((__weak__));
#pragma GCC visibility pop

typedef struct { unsigned long pl_modes, pl_flags; } pl_fenv;
#ifdef __aarch64__
#define PL_UNTRAPPED(pl_e) ((pl_e).pl_modes & ~0x9f00UL)
static inline pl_fenv pl_get_fenv(void) {
  pl_fenv pl_e;
  __asm__ __volatile__("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(pl_e.pl_modes), "=r"(pl_e.pl_flags) : : "memory");
  return pl_e;
}
static inline void pl_set_fenv(pl_fenv pl_e) {
  __asm__ __volatile__("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(pl_e.pl_modes), "r"(pl_e.pl_flags) : "memory");
}
#else
#define PL_UNTRAPPED(pl_e) ((pl_e).pl_modes | 0x3f1f80)
static inline pl_fenv pl_get_fenv(void) {
  unsigned pl_sse;
  unsigned short pl_control, pl_status;
  pl_fenv pl_e;
  __asm__ __volatile__("stmxcsr %0\n\tfnstcw %1\n\tfnstsw %2" : "=m"(pl_sse), "=m"(pl_control), "=m"(pl_status) : : "memory");
  pl_e.pl_modes = (pl_sse & ~63u) | (unsigned long)pl_control << 16;
  pl_e.pl_flags = (pl_sse | pl_status) & 63u;
  return pl_e;
}
static inline void pl_set_fenv(pl_fenv pl_e) {
  const unsigned pl_sse = (unsigned)((pl_e.pl_modes & 0xffff) | pl_e.pl_flags);
  const unsigned short pl_control = (unsigned short)(pl_e.pl_modes >> 16);
  __asm__ __volatile__("fnclex\n\tfldcw %0\n\tldmxcsr %1" : : "m"(pl_control), "m"(pl_sse) : "memory");
}
#endif

/* LLVM's OpenMP clears the flags after a team of one, so they are read before and inside it. */
#ifdef __clang__
#pragma omp declare reduction(pl_flags : unsigned long : omp_out |= omp_in | pl_get_fenv().pl_flags)
#define PL_KEEP_FLAGS num_threads((pl_raised |= pl_get_fenv().pl_flags, pl_threads())) reduction(pl_flags : pl_raised)
#else
#define PL_KEEP_FLAGS
#endif

/* The size of the team that this thread has led, and in which process. */
static __thread int pl_led, pl_led_in;
static __thread pl_fenv pl_own_fenv;

/* The child of a fork would wait for GNU OpenMP's workers, which it does not have. */
static void pl_dismiss(void) {
#ifndef __clang__
  int pl_state;
  pl_set_cancelling(1 /* PTHREAD_CANCEL_DISABLE */, &pl_state);
  pl_pause(1 /* omp_pause_soft */);
  pl_set_cancelling(pl_state, &pl_state);
#endif
  pl_led = 0;
}
/* In a child, LLVM's OpenMP would start again and register itself in a file of /dev/shm. The child's
   limits can make that fatal, and `_exit` leaves the file behind. So a child does not use it. */
static int pl_is_barred;
static void pl_in_child(void) {
#ifdef __clang__
  pl_is_barred = 1;
#endif
}
__attribute__((__destructor__)) static void pl_on_unload(void) {
  if (pl_led && pl_led_in == pl_process()) pl_dismiss();
}
__attribute__((__constructor__)) static void pl_on_load(void) {
  const int pl_before = PL_ERRNO;
  const pl_fenv pl_e = pl_get_fenv();
#ifdef __clang__
  /* Otherwise LLVM's OpenMP starts on entry to a function, where it would change errno. */
  omp_get_level();
#else
  /* This loads glibc's unwinder, which a worker needs to end, while files can still be opened. */
  void *pl_frame;
  if (pl_backtrace) pl_backtrace(&pl_frame, 1);
#if defined __PIC__ && !defined __PIE__
  /* The workers of other threads may outlast this library, so their code has to stay. */
  if (pl_open) pl_open("libgomp.so.1", 0x1005 /* RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE */);
#endif
#endif
  pl_set_fenv(pl_e);
  PL_ERRNO = pl_before;
  pl_at_fork(pl_dismiss, 0, pl_in_child);
}

/* OpenMP ends the program if it cannot have a thread or a little memory, so those are tried first. */
static void *pl_idle(void *pl_nothing) { return pl_nothing; }
static inline int pl_can_lead(int pl_size) {
  unsigned long pl_ids[256];
  int pl_made = 0, pl_failed = 0;
  if (pl_led && pl_led_in != pl_process()) return 0;
  if (pl_led >= pl_size) return 1;
  while (pl_made + 1 < pl_size && pl_made < 256 && !(pl_failed = pl_create(pl_ids + pl_made, 0, pl_idle, 0))) pl_made++;
  while (pl_made > 0) pl_wait_for(pl_ids[--pl_made], 0);
  if (!pl_failed) pl_led = pl_size, pl_led_in = pl_process();
  return !pl_failed;
}

#ifdef __clang__
static inline int pl_kept_workers(int pl_most) { return (void)pl_most, 0; }
static inline void pl_note_workers(int pl_size) { (void)pl_size; }
#else
/* The threads of the process, or 0 if that is not known. Each is a link of this directory. */
static inline int pl_count_threads(void) {
  unsigned long long pl_status[32] = {0};
  unsigned pl_links;
  if (pl_status_of) pl_status_of(-100 /* AT_FDCWD */, "/proc/self/task", 0, 4 /* STATX_NLINK */, pl_status);
  __builtin_memcpy(&pl_links, pl_status + 2, sizeof pl_links);
  return pl_links > 2 ? (int)pl_links - 2 : 0;
}

/* GNU OpenMP ends the workers that a team leaves out, with their variables, and the next larger team
   has to create them again. So a team is as large as any that this thread may have led, in any file. */
static __thread int pl_strangers;
static inline int pl_kept_workers(int pl_most) {
  const int pl_all = pl_led < pl_most ? pl_count_threads() : pl_most;
  return pl_all && pl_all < pl_most ? (int)pl_max(pl_led, pl_all - pl_strangers) : pl_most;
}
static inline void pl_note_workers(int pl_size) { pl_strangers = (int)pl_max(pl_count_threads() - pl_size, 0); }
#endif

/* The threads that are at work in this file's regions, for all callers. */
static int pl_busy;

/* Where results depend on the size of the team, it is fixed: nothing that the program has done
   before or does elsewhere changes it. */
static inline int pl_choose_size(pl_team *pl_t, int pl_is_fixed) {
  const int pl_most = pl_t->pl_most;
  const int pl_size = pl_is_fixed || pl_t->pl_wanted >= pl_most ? pl_most : (int)pl_max(pl_t->pl_wanted, pl_kept_workers(pl_most));
  /* Each worker has to be woken, however little it gets to do. */
  if (pl_t->pl_paid < pl_size / 8) return 1;
  pl_t->pl_claimed = pl_size;
  if (__atomic_add_fetch(&pl_busy, pl_size, __ATOMIC_RELAXED) <= pl_most || pl_is_fixed) return pl_size;
  __atomic_sub_fetch(&pl_busy, pl_size - 1, __ATOMIC_RELAXED);
  return pl_t->pl_claimed = 1;
}

static inline void pl_leave(pl_team *pl_t) {
  if (pl_t->pl_claimed) __atomic_sub_fetch(&pl_busy, pl_t->pl_claimed, __ATOMIC_RELAXED);
  pl_set_cancelling(pl_t->pl_cancelling, &pl_t->pl_cancelling);
}

/* Without workers the calling thread does their part, unless the original loops have threads of
   their own. Returns 0 if those are to run, as they must if OpenMP cannot be used at all. */
static inline int pl_start_team(pl_team *pl_t, int pl_had_threads, int pl_is_fixed) {
  /* All but SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV and SIGSYS. */
  static const unsigned long long pl_signals[16] = {~0x400004d8ULL};
  static __thread int pl_has_started;
  unsigned long long pl_mask[16];
  const pl_fenv pl_caller = pl_get_fenv(), pl_quiet = {PL_UNTRAPPED(pl_caller), 0};
  const __SIZE_TYPE__ pl_bytes = pl_has_started ? 1 << 14 : 1 << 20;
  void *volatile pl_room;
  int pl_may_run;
  if (pl_is_barred) return 0;
  pl_t->pl_errno = PL_ERRNO;
  pl_room = pl_real_malloc ? pl_real_malloc(pl_bytes) : __builtin_malloc(pl_bytes);
  pl_has_started |= pl_may_run = pl_room != 0;
  pl_real_malloc && pl_real_free ? pl_real_free(pl_room) : __builtin_free(pl_room);
  /* The original loops have no point at which a thread can be cancelled. */
  pl_set_cancelling(1 /* PTHREAD_CANCEL_DISABLE */, &pl_t->pl_cancelling);
  /* OpenMP may compute in floating point when it starts. */
  pl_set_fenv(pl_quiet);
  pl_t->pl_most = pl_may_run ? omp_get_max_threads() : 1;
  pl_t->pl_size = 1, pl_t->pl_claimed = 0;
  /* A trap's handler runs on the thread that causes it, and only a lasting team keeps its modes. */
  if (pl_t->pl_wanted > 1 && pl_t->pl_most > 1 && pl_quiet.pl_modes == pl_caller.pl_modes && !omp_get_level() && !omp_get_dynamic())
    pl_t->pl_size = pl_choose_size(pl_t, pl_is_fixed);
  if (pl_t->pl_size > 1) {
    const int pl_grows = pl_led < pl_t->pl_size;
    pl_signal_mask(0 /* SIG_BLOCK */, pl_signals, pl_mask);
    if (pl_can_lead(pl_t->pl_size)) {
#pragma omp parallel num_threads(pl_t->pl_size) firstprivate(pl_quiet)
      if (omp_get_thread_num()) {
        pl_own_fenv = pl_get_fenv();
        pl_set_fenv(pl_quiet);
        PL_ERRNO = 0;
      }
      if (pl_grows && pl_t->pl_size < pl_t->pl_most) pl_note_workers(pl_t->pl_size);
    } else {
      pl_t->pl_size = 1;
    }
    pl_signal_mask(2 /* SIG_SETMASK */, pl_mask, 0);
  }
  if (pl_t->pl_size < pl_t->pl_most) {
    pl_may_run = !(pl_t->pl_size == 1 && pl_t->pl_wanted > 1 && pl_had_threads);
    if (pl_may_run) omp_set_num_threads(pl_t->pl_size);
  }
  if (!pl_may_run) pl_leave(pl_t);
  pl_set_fenv(pl_caller);
  PL_ERRNO = pl_t->pl_errno;
  return pl_may_run;
}

static inline void pl_end_team(pl_team *pl_t, unsigned long pl_raised) {
  if (pl_t->pl_most > 1) omp_set_num_threads(pl_t->pl_most);
  if (pl_t->pl_size > 1) {
#pragma omp parallel num_threads(pl_t->pl_size) reduction(| : pl_raised)
    {
      pl_raised = pl_get_fenv().pl_flags;
      if (omp_get_thread_num()) pl_set_fenv(pl_own_fenv);
    }
  }
  if (pl_raised) {
    pl_fenv pl_caller = pl_get_fenv();
    pl_caller.pl_flags |= pl_raised;
    pl_set_fenv(pl_caller);
  }
  pl_leave(pl_t);
  PL_ERRNO = pl_t->pl_errno;
}
#else
static inline int pl_start_team(pl_team *pl_t, int pl_had_threads, int pl_is_fixed) {
  (void)pl_is_fixed;
  pl_t->pl_errno = PL_ERRNO;
#ifndef _OPENMP
  pl_had_threads = 0;
#endif
  return !(pl_t->pl_wanted > 1 && pl_had_threads);
}
static inline void pl_end_team(const pl_team *pl_t, unsigned long pl_raised) {
  (void)pl_raised;
  PL_ERRNO = pl_t->pl_errno;
}
#endif

//: PL_ALLOWED_THREADS
/* Asking may start OpenMP, so it takes the same care as a team. */
#ifdef PL_THREADED
static inline int pl_allowed_threads(void) {
  pl_team pl_t = {0, 0, 0, 0, 0, 0, 0};
  if (!pl_start_team(&pl_t, 0, 0)) return 1;
  pl_end_team(&pl_t, 0);
  return pl_t.pl_most;
}
#define PL_ALLOWED_THREADS pl_allowed_threads()
#else
#define PL_ALLOWED_THREADS 1
#endif

//: pl_compare_stacks
#ifdef PL_THREADED
#pragma GCC visibility push(default)
extern unsigned long pl_self(void) __asm__("pthread_self");
extern int pl_get_attributes(unsigned long, void *) __asm__("pthread_getattr_np");
extern int pl_get_stack(const void *, char **, unsigned long *) __asm__("pthread_attr_getstack");
extern int pl_free_attributes(void *) __asm__("pthread_attr_destroy");
#pragma GCC visibility pop

/* The bytes that are left of this thread's stack, or 0 if that is not known. */
static inline unsigned long pl_stack_left(void) {
  static __thread char *pl_bottom;
  static __thread unsigned long pl_bytes;
  unsigned long pl_attributes[32], pl_left;
  if (!pl_bytes && !pl_get_attributes(pl_self(), pl_attributes)) {
    pl_get_stack(pl_attributes, &pl_bottom, &pl_bytes);
    pl_free_attributes(pl_attributes);
  }
  pl_left = (unsigned long)__builtin_frame_address(0) - (unsigned long)pl_bottom;
  return pl_left < pl_bytes ? pl_left : 0;
}

/* The workers stay idle unless their stacks have the room that the caller's has, but for the few
   pages that the system takes from each. */
static inline void pl_compare_stacks(const pl_team *pl_t) {
  if (pl_t->pl_size > 1) {
    const unsigned long pl_own = pl_stack_left();
    int pl_is_short = !pl_own;
#pragma omp parallel firstprivate(pl_own) reduction(| : pl_is_short)
    pl_is_short = pl_stack_left() + 16384 < pl_own;
    if (pl_is_short) omp_set_num_threads(1);
  }
}
#else
static inline void pl_compare_stacks(const pl_team *pl_t) { (void)pl_t; }
#endif
