// Tests at both ends give a floating-point subscript a range, also through a pointer to a row.
// options: --at-any-size --thread-work 0
// sizes: 0 1 37
// optimized-in: project
// report-has: the bound of a floating-point subscript is at most 2^24
// report-has: data decides which elements of `line` are touched
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void project(int views, int n, int bins, const float *slope, const float *lines, float *image) {
  for (int v = 0; v < views; v++) {
    const float *filtered = &lines[v * bins];
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) {
        float t = x * slope[v] + y - 3;
        if (t < 0.0f || t >= bins - 1) continue;
        int bin = (int)t;
        image[y * n + x] += filtered[bin] / 2 + (t - bin) * filtered[bin + 1] / 4;
      }
  }
}

// One end is open.
void unbounded(int n, int bins, float slope, const float *line, float *image) {
  for (int x = 0; x < n; x++) {
    float t = x * slope * image[0];
    if (t >= bins) continue;
    image[x + 1] += line[(int)t];
  }
}

int main(int argc, char **argv) {
  static float slope[3] = {0.5f, -0.25f, 1.5f}, all[2000];
  int n = argc > 1 ? atoi(argv[1]) : 9;
  for (int e = 0; e < 2000; e++) all[e] = e % 7;
  unbounded(n, 20, 0.5f, all, all + 1);
  project(3, n, 20, slope, all, all + 60);
  // The last bin is the first pixel.
  project(3, n, 20, slope, all, all + 59);
  double sum = 0;
  for (int e = 0; e < 2000; e++) sum += all[e] * (e % 5 + 1);
  printf("%a\n", sum);
  return 0;
}
