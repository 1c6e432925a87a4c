/* Start-up code and system calls for newlib under qemu-arm, which runs a program as one of Linux.
 * Semihosting is no substitute: a Cortex-M asks for it by an instruction at which qemu-arm stops.
 * The program may write to its standard streams and allocate. It has no files and no clock. */
#undef main
#include <errno.h>
#include <stdlib.h>

#define SUPPLIED __attribute__((weak, used))

enum { LINUX_WRITE = 4, LINUX_BRK = 45, LINUX_EXIT_GROUP = 248 };

int main(int, char **);
void __libc_init_array(void);

/* newlib-nano prints floating-point numbers only if it is asked to. */
__asm__(".global _printf_float");

/* The number goes in r7, which may be the frame pointer. These instructions exist on every core. */
__attribute__((naked, noinline, used)) long polyloom_linux(long a, long b, long c, long number) {
  __asm__("push {r7}\n movs r7, r3\n svc 0\n pop {r7}\n bx lr");
}

/* Linux leaves the count of the arguments on the stack, and then their addresses. */
__attribute__((used)) void polyloom_enter(long *stack) {
  __libc_init_array();
  exit(main(stack[0], (char **)(stack + 1)));
}

__attribute__((naked, used)) void _start(void) { __asm__("mov r0, sp\n bl polyloom_enter"); }

SUPPLIED void _init(void) {}
SUPPLIED void _fini(void) {}

SUPPLIED void _exit(int status) {
  for (;;)
    polyloom_linux(status, 0, 0, LINUX_EXIT_GROUP);
}

SUPPLIED int _kill(int process, int signal) { _exit(128 + signal); }
SUPPLIED int _getpid(void) { return 1; }
SUPPLIED int _read(int file, void *data, size_t bytes) { return 0; }
SUPPLIED int _isatty(int file) { return 0; }

SUPPLIED int _write(int file, const void *data, size_t bytes) {
  return polyloom_linux(file, (long)data, bytes, LINUX_WRITE);
}

SUPPLIED void *_sbrk(long bytes) {
  long end = polyloom_linux(0, 0, 0, LINUX_BRK);
  if (polyloom_linux(end + bytes, 0, 0, LINUX_BRK) == end + bytes)
    return (void *)end;
  errno = ENOMEM;
  return (void *)-1;
}

#define LACKING(name) \
  SUPPLIED int name(void) { return errno = ENOSYS, -1; }
LACKING(_open)
LACKING(_close)
LACKING(_fstat)
LACKING(_lseek)
LACKING(_times)
LACKING(_gettimeofday)
