// A size that the caller has copied is the field that its helper reads, unless the field has changed since.
// options: --scheduler pluto
// sizes: 0 1 5 40
// optimized-in: train
// report-has: no check in the loops ends the program
#include <stdio.h>
#include <stdlib.h>

struct book { int dim, size; float *words; };

static void weigh(const struct book *book, const float *v, float *sum) {
  for (int k = 0; k < book->size; k++)
    for (int d = 0; d < book->dim; d++) *sum += book->words[k * book->dim + d] * v[d];
}

static void train(struct book *book, int n, const float *samples, float *sums, int shrink) {
  const int dim = book->dim;
  book->dim -= shrink;
  for (int i = 0; i < n; i++) {
    float sum = 0;
    weigh(book, samples + i * dim, &sum);
    sums[i] += sum;
  }
}

int main(int argc, char **argv) {
  static float words[12], samples[160], sums[40];
  int n = argc > 1 ? atoi(argv[1]) : 40;
  struct book book = {4, 3, words};
  for (int i = 0; i < 160; i++) samples[i] = words[i % 12] = (float)(i % 7) / 4;
  train(&book, n, samples, sums, 0);
  train(&book, n, samples, sums, 1);
  for (int i = 0; i < n; i++) printf("%a\n", sums[i]);
  return 0;
}
