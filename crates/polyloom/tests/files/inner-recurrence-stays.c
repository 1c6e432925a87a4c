// options: --scheduler original
// sizes: 1 2 3 5 41
// expect: optimized
// output-lacks: PL_INDEPENDENT
// report-lacks: short loops are written out
// report-lacks: leave the inner loop
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int clamp(int v, int high) { return v < 0 ? 0 : v > high ? high : v; }

void kernel(int n, float b[restrict n][n])
{
#pragma scop
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            for (int k = 1; k <= 3; k++)
                b[y][x] = 0.1f * b[clamp(y - 1, n - 1)][x] + 0.1f * b[y][clamp(x - k, n - 1)];
#pragma endscop
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1;
    unsigned seed = 1, hash = 0;
    float *b = malloc(sizeof(float[n][n]));
    for (size_t i = 0; i < sizeof(float[n][n]) / sizeof(float); i++)
        b[i] = (int)((seed = seed * 69069 + 1) >> 24) - 100;
    kernel(n, (void *)b);
    for (size_t i = 0; i < sizeof(float[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)b)[i];
    free(b);
    printf("%u\n", hash);
    return 0;
}
