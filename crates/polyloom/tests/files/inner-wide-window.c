// options: --thread-work 0 --vectorize never
// sizes: 1 2 3 5 41
// expect: optimized
// report-has: borders leave the inner loop
// report-lacks: jammed
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int clamp(int v, int high) { return v < 0 ? 0 : v > high ? high : v; }

void kernel(int n, float a[restrict n][n], float b[restrict n][n])
{
#pragma scop
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            for (int j = -n / 8; j <= n / 8; j++)
                b[y][x] += 0.1f * a[y][clamp(x + j, n - 1)];
#pragma endscop
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1;
    unsigned seed = 1, hash = 0;
    float *a = malloc(sizeof(float[n][n]));
    for (size_t i = 0; i < sizeof(float[n][n]) / sizeof(float); i++)
        a[i] = (int)((seed = seed * 69069 + 1) >> 24) - 100;
    float *b = malloc(sizeof(float[n][n]));
    for (size_t i = 0; i < sizeof(float[n][n]) / sizeof(float); i++)
        b[i] = (int)((seed = seed * 69069 + 1) >> 24) - 100;
    kernel(n, (void *)a, (void *)b);
    for (size_t i = 0; i < sizeof(float[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)a)[i];
    free(a);
    for (size_t i = 0; i < sizeof(float[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)b)[i];
    free(b);
    printf("%u\n", hash);
    return 0;
}
