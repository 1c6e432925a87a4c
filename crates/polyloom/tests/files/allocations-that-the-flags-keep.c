// options: --scheduler auto
// flags: -fno-builtin-malloc
// expect: kept
// report-lacks: is contracted
#include <stdio.h>
#include <stdlib.h>

struct row {
  int length;
  double at[];
};

static struct row *halved(const struct row *from) {
  struct row *to = malloc(sizeof *to + sizeof(double) * from->length);
  to->length = from->length;
  for (int i = 0; i < to->length; i++) to->at[i] = from->at[i] / 2;
  return to;
}

__attribute__((noinline)) static struct row *quartered(const struct row *in) {
  struct row *half = halved(in), *quarter = halved(half);
  free(half);
  return quarter;
}

int main(void) {
  struct row *in = malloc(sizeof *in + sizeof(double) * 9), *out;
  in->length = 9;
  for (int i = 0; i < 9; i++) in->at[i] = i;
  out = quartered(in);
  printf("%a\n", out->at[7]);
  free(in), free(out);
  return 0;
}
