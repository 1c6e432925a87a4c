/* Finds the edges in the frames of a made-up video, and prints a checksum of them. */
#include "edges.h"
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* What a progress bar would show. */
static volatile int percent;

void progress(int row, int rows) { percent = 100 * row / rows; }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
  const int w = 1920, h = 1080, frames = argc > 1 ? atoi(argv[1]) : 30;
  /* The camera pans down a scene by one row in each frame. */
  uint8_t *scene = frames > 0 && frames < 100000 ? malloc((size_t)w * (h + frames)) : NULL;
  uint8_t *edges = calloc(w, h);
  if (!scene || !edges) return 1;
  for (int at = 0; at < w * (h + frames); at++)
    scene[at] = (uint8_t)((at % w / 40 + at / w / 40) % 2 * 160 + at % 61);

  unsigned checksum = 0;
  double seconds = 0;
  for (int frame = 0; frame < frames; frame++) {
    const double start = now();
    if (find_edges(w, h, scene + frame * w, edges)) return 1;
    seconds += now() - start;
    for (unsigned at = 0; at < (unsigned)(w * h); at++) checksum += edges[at] * (at + frame);
  }
  printf("checksum %u\n", checksum);
  fprintf(stderr, "kernel_seconds=%.3f\n", seconds);
  free(scene);
  free(edges);
  return 0;
}
