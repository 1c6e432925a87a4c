// beside: probe.h
// optimized-in: twice
// The process behaves as one without workers: in children, under signals, in threads of its own,
// and when it can have no more threads or memory.
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include "probe.h"
enum { N = 1100 };
static float *in, *out;
static __thread volatile sig_atomic_t caught;

KERNEL void twice(int n, const float *restrict a, float *restrict b) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) b[y * n + x] = a[y * n + x] * 2;
}
static void *run(void *unused) {
  in[5]++;
  twice(N, in, out);
  printf("%x\n", hash(out, sizeof *out * N * N));
  fflush(stdout);
  return unused;
}
static void catch(int signal) { caught = signal; }

static void grandchild(void) {
  run(0);
  if (fork() == 0) _exit(run(0) != 0);
  wait(0);
}
static void own_openmp(void) {
  int sum = 0;
#pragma omp parallel reduction(+ : sum) num_threads(2)
  sum++;
  printf("%d\n", sum);
}
static void inside_own_openmp(void) {
#pragma omp parallel num_threads(2)
#pragma omp critical
  run(0);
}
static void waits_for_signal(void) {
  sigset_t set;
  int got;
  run(0);
  sigemptyset(&set), sigaddset(&set, SIGUSR1), sigaddset(&set, SIGRTMIN + 3);
  pthread_sigmask(SIG_BLOCK, &set, 0);
  kill(getpid(), SIGUSR1), kill(getpid(), SIGRTMIN + 3), usleep(20000);
  for (int left = 2; left-- && !sigwait(&set, &got);) printf("%d\n", got);
  signal(SIGUSR2, catch);
  run(0);
  kill(getpid(), SIGUSR2);
  printf("%d\n", caught);
}
static void in_own_thread(void) {
  pthread_t thread;
  pthread_create(&thread, 0, run, 0);
  pthread_join(thread, 0);
  run(0);
}
static void without_memory(void) {
  setrlimit(RLIMIT_AS, &(struct rlimit){1, 1});
  run(0);
  for (void *volatile block = out; block;) block = malloc(64);
  run(0);
}
static void with_only_a_free_heap(void) {
  mallopt(M_MMAP_MAX, 0), mallopt(M_TRIM_THRESHOLD, -1);
  void *volatile block = malloc(4 << 20);
  free(block);
  setrlimit(RLIMIT_AS, &(struct rlimit){1, 1});
  run(0);
}
static void *cancelled(void *unused) {
  pthread_cancel(pthread_self());
  twice(N, in, out);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, 0);
  puts("not cancelled in the loops");
  return unused;
}
static void in_cancelled_thread(void) {
  pthread_t thread;
  pthread_create(&thread, 0, cancelled, 0);
  pthread_join(thread, 0);
}
static void without_files(void) {
  run(0);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3});
  if (fork() == 0) _exit(0);
  wait(0);
}
static void without_files_from_the_start(void) {
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3});
  run(0);
}
static void without_room_in_files(void) {
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){512, 512});
  twice(N, in, out);
}
static void raw_fork(void) {
  run(0);
  if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) _exit(run(0) != 0);
  wait(0);
}

int main(void) {
  void (*const scenes[])(void) = {grandchild, own_openmp, inside_own_openmp, waits_for_signal, in_own_thread, without_memory,
    with_only_a_free_heap, raw_fork, in_cancelled_thread, without_files, without_files_from_the_start, without_room_in_files};
  in = noise(N * N), out = noise(N * N);
  dup2(1, 2); /* OpenMP's warnings count as output. */
  puts("start"), fflush(stdout);
  for (int round = 0; round < 2; round++) {
    for (int scene = 0; scene < (int)(sizeof scenes / sizeof *scenes); scene++) {
      int status;
      if (fork() == 0) alarm(20), scenes[scene](), exit(0);
      wait(&status);
      printf("scene %d: %d\n", scene, status), fflush(stdout);
    }
    run(0);
  }
}
