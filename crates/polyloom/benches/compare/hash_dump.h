/* PolyBench prints its arrays with two decimals. Included first, this turns each fprintf of a
 * number into a step of a hash over all its bits, which is printed at exit. */
#include <stdio.h>
#include <string.h>

static unsigned long long dump_hash, dump_count;

static inline void dump_number(double value) {
  unsigned long long bits;
  /* The sign and payload of a NaN depend on the order that the compiler gives to operands. */
  if (value != value)
    value = __builtin_nan("");
  memcpy(&bits, &value, sizeof bits);
  dump_hash = (dump_hash ^ bits) * 0x9e3779b97f4a7c15ull;
  dump_hash ^= dump_hash >> 32;
  dump_count++;
}

static inline void dump_text(const char *text) { (void)text; }

__attribute__((destructor)) static void dump_report(void) {
  if (dump_count)
    fprintf(stderr, "%llu values, hash %016llx\n", dump_count, dump_hash);
}

#define DUMP(last) _Generic(last, char *: dump_text, const char *: dump_text, default: dump_number)(last)
#define fprintf(stream, ...) DUMP((__VA_ARGS__))
