/* A DMA engine that is as late as it may be, and a driver that prints a hash of all arrays.

   A copy poisons its destination when it starts, and moves its bytes only when it is waited for. By
   then neither end may have changed. The output is "HASH BYTES" for the size in the first argument. */
#include "harness.h"
#include <stdlib.h>
#include <string.h>

#ifdef __arm__
static long call(long number, long a, long b, long c) {
  register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
  __asm__ volatile("push {r7}; mov r7, %3; svc 0; pop {r7}" : "+r"(r0) : "r"(r1), "r"(r2), "r"(number) : "memory");
  return r0;
}
static void say(const char *text, long length) { call(4, 1, (long)text, length); }
static void leave(int status) { call(1, status, 0, 0); }
static void *allocate(long count) {
  static long long arena[1 << 19], *next = arena;
  return (next += count / 8 + 1) - (count / 8 + 1);
}
#else
#include <unistd.h>
static void say(const char *text, long length) { if (write(1, text, length) < 0) _exit(2); }
static void leave(int status) { _exit(status); }
static void *allocate(long count) { return malloc(count); }
#endif

static void require(int condition, const char *complaint) {
  if (!condition) say(complaint, strlen(complaint)), leave(1);
}

static uint32_t hashed(uint32_t hash, const void *start, long count) {
  for (long at = 0; at < count; at++) hash = (hash ^ ((const unsigned char *)start)[at]) * 16777619u;
  return hash;
}

enum { POISON = 0xff, MOST_ROWS = 4096, MOST_ARRAYS = 16 };
extern char __start_tcm[] __attribute__((weak)), __stop_tcm[] __attribute__((weak));
static struct { unsigned char *to; const void *from; long bytes; uint32_t hash; } flying[2][MOST_ROWS];
static long in_flight[2];
static uint32_t moved;

void dma_start(int tag, void *to, const void *from, long rows, long bytes, long to_pitch, long from_pitch) {
  require((tag == 0 || tag == 1) && rows > 0 && bytes > 0, "a copy is empty");
  for (long row = 0; row < rows; row++) {
    unsigned char *const target = (unsigned char *)to + row * to_pitch;
    const char *const source = (const char *)from + row * from_pitch;
    const char *const near = tag ? source : (const char *)target;
    require(near >= __start_tcm && near + bytes <= __stop_tcm, "a buffer is outside the section");
    require(__stop_tcm - __start_tcm <= 32768, "the section overflows");
    require(in_flight[tag] < MOST_ROWS, "too many copies are in flight");
    memset(target, POISON, bytes);
    const long at = in_flight[tag]++;
    flying[tag][at].to = target, flying[tag][at].from = source, flying[tag][at].bytes = bytes;
    flying[tag][at].hash = hashed(0, source, bytes);
    moved += bytes;
  }
}

void dma_wait(int tag) {
  for (long at = 0; at < in_flight[tag]; at++) {
    const long bytes = flying[tag][at].bytes;
    require(hashed(0, flying[tag][at].from, bytes) == flying[tag][at].hash, "a source changed in flight");
    for (long byte = 0; byte < bytes; byte++)
      require(flying[tag][at].to[byte] == POISON, "a destination changed in flight");
    memcpy(flying[tag][at].to, flying[tag][at].from, bytes);
  }
  in_flight[tag] = 0;
}

static struct { void *start; long bytes; } arrays[MOST_ARRAYS];
static int array_count;

static uint32_t random_bits(void) {
  static uint32_t state = 1;
  return (state = state * 1664525u + 1013904223u) >> 16;
}

void use_bytes(void *array, long count) {
  for (long at = 0; at < count; at++) ((unsigned char *)array)[at] = random_bits();
  arrays[array_count].start = array, arrays[array_count++].bytes = count;
}

void use_floats(void *array, long count) {
  use_bytes(array, count * sizeof(float));
  for (long at = 0; at < count; at++) ((float *)array)[at] = random_bits() / 30011.0f - 1;
}

void *bytes(long count) {
  void *const array = allocate(count);
  return use_bytes(array, count), array;
}

float *floats(long count) {
  float *const array = allocate(count * sizeof(float));
  return use_floats(array, count), array;
}

static void print(uint32_t number) {
  char digits[11], *first = digits + sizeof digits;
  *--first = ' ';
  do *--first = '0' + number % 10; while (number /= 10);
  say(first, digits + sizeof digits - first);
}

int main(int count, char **arguments) {
  int n = 0;
  for (const char *digit = arguments[count - 1]; *digit; digit++) n = 10 * n + *digit - '0';
  run(n);
  require(!in_flight[0] && !in_flight[1], "a copy is still in flight");
  uint32_t hash = 0;
  for (int at = 0; at < array_count; at++) hash = hashed(hash, arrays[at].start, arrays[at].bytes);
  print(hash), print(moved), say("\n", 1), leave(0);
}

#ifdef __arm__
__attribute__((naked)) void _start(void) { __asm__("ldr r0, [sp]; add r1, sp, #4; bl main"); }
#endif
