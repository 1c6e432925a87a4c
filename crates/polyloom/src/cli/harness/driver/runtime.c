/* The main of a file that has none. Usage: program FUNCTION-NUMBER NAME=VALUE...
 *
 * The function is called on made-up data, and every element that it changed is hashed. What depends
 * on the machine follows this text, from hosted.c or bare_metal.c.
 * Where SHOWS_VALUES is set, floating-point elements are printed, to be compared within a tolerance. */
#undef main
#define _DEFAULT_SOURCE 1
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void polyloom_driver_call(int function);

enum { MOST_BLOCKS = 1024 };

typedef unsigned long long Bits;

/* `kind` is b, i, f, d or l for _Bool, integers and the floating types, or m for a mixture.
 * The bytes from `low` to `high`, counted from `base`, are there. */
typedef struct {
  const char *name;
  char *base, kind;
  int width;
  long long low, high;
  void **rows;
} Block;

static Block blocks[MOST_BLOCKS];
static char **parameters;
static long long least_size = 256, greatest_size;
static int is_measured;

/* Gives a new block its memory. */
static void reserve(Block *block);
/* Calls the function, last of all with `is_measured` set. */
static void call(int function);
static void print_real(long double value);

static Bits mix(Bits bits) {
  bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15ull;
  return bits ^ bits >> 29;
}

double polyloom_driver_real(long long seed) { return 0.5 + (mix(mix(seed + 1)) >> 11) * 0x1p-53; }

/* Wide integers stay below every size, in case they are subscripts. A mixture is made of words that
 * are sound as any type. */
static void make_element(const Block *block, long long offset, void *element) {
  long long seed = offset * MOST_BLOCKS + (block - blocks);
  Bits random = mix(mix(seed + 1)) >> 8, small = random % least_size;
  switch (block->kind == 'i' ? block->width : block->kind) {
  case 'f': *(float *)element = polyloom_driver_real(seed); break;
  case 'd': *(double *)element = polyloom_driver_real(seed); break;
  case 'l': *(long double *)element = polyloom_driver_real(seed); break;
  case 'm': *(unsigned *)element = 0x3f000000 | (random & 0x7fffff); break;
  case 'b': *(unsigned char *)element = random & 1; break;
  case 1: *(unsigned char *)element = random; break;
  case 2: *(unsigned short *)element = small; break;
  case 4: *(unsigned *)element = small; break;
  default: *(Bits *)element = small;
  }
}

/* The bits of a value, without padding, and with all NaNs alike: their signs are the compiler's. */
static Bits bits_of(char kind, int width, const void *element) {
  Bits bits = 0;
  if (kind == 'l') {
    long double value = *(const long double *)element;
    double parts[2] = {value, value - (double)value};
    return mix(bits_of('d', 8, parts)) ^ bits_of('d', 8, parts + 1);
  }
  if (kind == 'f' ? *(const float *)element != *(const float *)element
                  : kind == 'd' && *(const double *)element != *(const double *)element)
    return -1;
  memcpy(&bits, element, width);
  return bits;
}

static void fill(const Block *block, long long low, long long high) {
  for (long long offset = low; offset + block->width <= high; offset += block->width)
    make_element(block, offset, block->base + offset);
}

static void *required(void *memory) {
  if (memory)
    return memory;
  perror("the driver");
  abort();
}

void *polyloom_driver_block(int index, const char *name, char kind, int width) {
  Block *block = blocks + index;
  if (!block->base) {
    *block = (Block){name, 0, kind, width, 0, 0, 0};
    reserve(block);
  }
  fill(block, block->low, block->high);
  return block->base;
}

/* A table of pointers to rows of elements of `size` bytes, with room for a border. */
void *polyloom_driver_rows(int index, const char *name, char kind, int width, long long size) {
  char *data = polyloom_driver_block(index, name, kind, width);
  long long count = greatest_size + 16;
  void **rows = blocks[index].rows = required(realloc(blocks[index].rows, count * sizeof *rows));
  for (long long row = 0; row < count; row++)
    rows[row] = data + row * count * size;
  return rows;
}

void polyloom_driver_fill(int index, void *data, long long bytes, char kind, int width) {
  blocks[index] = (Block){0, data, kind, width, 0, 0, 0};
  fill(blocks + index, 0, bytes);
  blocks[index].base = 0;
}

/* A block without a name is not shown. */
void polyloom_driver_ignore(const void *data) {
  for (Block *block = blocks; block < blocks + MOST_BLOCKS; block++)
    if (block->base == data)
      block->name = 0;
}

long long polyloom_driver_integer(const char *name) {
  size_t length = strlen(name);
  for (char **word = parameters; *word; word++)
    if (!strncmp(*word, name, length) && (*word)[length] == '=')
      return atoll(*word + length + 1);
  abort();
}

/* Prints a floating-point element, if that is asked for in place of hashing it. */
static int show_value(const char *name, long long index, char kind, const void *element) {
  if (!SHOWS_VALUES || !strchr("fdl", kind))
    return 0;
  long double value = kind == 'f'   ? *(const float *)element
                      : kind == 'd' ? *(const double *)element
                                    : *(const long double *)element;
  if (is_measured) {
    printf("%s[%ld] ", name, (long)index);
    value != value ? (void)puts("nan") : print_real(value);
  }
  return 1;
}

/* In halves, since a small C library may not print a long long. */
static void print_hash(const char *name, Bits hash) {
  printf("%s %08lx%08lx", name, (unsigned long)(hash >> 32), (unsigned long)(hash & 0xffffffff));
}

void polyloom_driver_show(const char *name, const void *data, long long bytes, char kind, int width) {
  Bits hash = 0;
  for (long long offset = 0; offset + width <= bytes; offset += width)
    if (!show_value(name, offset / width, kind, (const char *)data + offset))
      hash = mix(hash + 1) ^ bits_of(kind, width, (const char *)data + offset);
  if (is_measured)
    print_hash(name, hash), puts("");
}

/* Only changes count, since two versions need not touch the same chunks. */
static void show_changes(const Block *block) {
  Bits hash = 0, count = 0;
  for (long long offset = block->low; offset < block->high; offset += block->width) {
    union { float f; double d; long double l; unsigned short s; unsigned i; Bits b; } before;
    make_element(block, offset, &before);
    Bits now = bits_of(block->kind, block->width, block->base + offset);
    if (now != bits_of(block->kind, block->width, &before) &&
        !show_value(block->name, offset / block->width, block->kind, block->base + offset))
      hash = mix(mix(hash + offset) ^ now), count++;
  }
  print_hash(block->name, hash);
  printf(", %lu values changed\n", (unsigned long)count);
}

int main(int argc, char **argv) {
  parameters = argv + 2;
  for (int word = 2; word < argc; word++) {
    long long size = atoll(strchr(argv[word], '=') + 1);
    least_size = size > 0 && size < least_size ? size : least_size;
    greatest_size = size > greatest_size ? size : greatest_size;
  }
  call(atoi(argv[1]));
  for (const Block *block = blocks; block < blocks + MOST_BLOCKS; block++)
    if (block->name)
      show_changes(block);
  return 0;
}
