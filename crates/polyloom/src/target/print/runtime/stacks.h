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
  if (pl_t->pl_has_workers) {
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
