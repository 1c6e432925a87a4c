/* Loads a product, runs it on this thread and on one that outlasts it, and unloads it again. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

enum { N = 400 };
static float c[N * N], a[N * N];
static void (*product)(int, float *, const float *, const float *);
static pthread_barrier_t barrier;

static void *job(void *unused) {
  product(N, c, a, a);
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  return unused;
}

int main(void) {
  for (int i = 0; i < N * N; i++) a[i] = 1;
  pthread_barrier_init(&barrier, NULL, 2);
  for (int round = 0; round < 3; round++) {
    void *library = dlopen("./k.so", RTLD_NOW);
    pthread_t thread;
    *(void **)&product = dlsym(library, "mm");
    product(N, c, a, a);
    pthread_create(&thread, NULL, job, NULL);
    pthread_barrier_wait(&barrier);
    dlclose(library);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
  }
  printf("%g\n", c[N * N - 1]);
}
