/* The rest of runtime.c, for a machine without an operating system.
 *
 * No fault shows how far a function reaches, so each pointer gets room for a frame, with a margin on
 * both sides. A call that writes to the far end of a margin may have gone further, and fails. */

enum { MARGIN = 1 << 12, END = 1 << 10 };
#define LEAST_ROOM (256LL << 10)
#define MOST_ROOM (4LL << 20)

/* newlib-nano prints floating-point numbers only if it is asked to. */
#if SHOWS_VALUES && defined _NEWLIB_VERSION
__asm__(".global _printf_float");
#endif

static void reserve(Block *block) {
  long long side = greatest_size < MOST_ROOM ? greatest_size + 16 : MOST_ROOM;
  long long room = 4 * side * side * block->width;
  room = room < LEAST_ROOM ? LEAST_ROOM : room > MOST_ROOM ? MOST_ROOM : room;
  block->low = -MARGIN, block->high = room + MARGIN;
  block->base = (char *)required(malloc(block->high - block->low)) + MARGIN;
}

static int is_untouched(const Block *block, long long low) {
  for (long long offset = low; offset < low + END; offset += block->width) {
    union { long double l; Bits b; } before;
    make_element(block, offset, &before);
    if (bits_of(block->kind, block->width, block->base + offset) !=
        bits_of(block->kind, block->width, &before))
      return 0;
  }
  return 1;
}

static void call(int function) {
  is_measured = 1;
  polyloom_driver_call(function);
  for (const Block *block = blocks; block < blocks + MOST_BLOCKS; block++)
    if (block->base && !(is_untouched(block, block->low) && is_untouched(block, block->high - END))) {
      fputs("the driver: the function writes beyond the data that it was given\n", stderr);
      exit(1);
    }
}

static void print_real(long double value) { printf("%.17e\n", (double)value); }

void polyloom_driver_start(void) {}
void polyloom_driver_stop(void) {}
