// options: --scheduler original
// sizes: 1 2 3 5 41
// expect: optimized
// output-count: 2 b[y][x] = a[y][x] > 1000 ? a[y + 1][x] : 1.0f;
// output-count: 2 ? 60 / (count[y][x] & 3) : 0;
// output-count: 2 ? count[y][x] * 100000000 : 1;
// output-count: 2 ? (int)(a[y][x] * 1e30f) : 1;
// output-count: 2 b[y][x] = 2;
// Each choice stays a branch in the new loops, as it is in the original ones beside them.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, float a[restrict n][n], float b[restrict n][n], int count[restrict n][n])
{
#pragma scop
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            b[y][x] = a[y][x] > 1000 ? a[y + 1][x] : 1.0f;
            count[y][x] = count[y][x] & 3 ? 60 / (count[y][x] & 3) : 0;
            count[y][x] = a[y][x] > 1000 ? count[y][x] * 100000000 : 1;
            count[y][x] += a[y][x] > 1000 ? (int)(a[y][x] * 1e30f) : 1;
            if (a[y][x] > 0)
                b[y][x] = 2;
        }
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
    int *count = malloc(sizeof(int[n][n]));
    for (size_t i = 0; i < sizeof(int[n][n]) / sizeof(int); i++)
        count[i] = (seed = seed * 69069 + 1) >> 24;
    kernel(n, (void *)a, (void *)b, (void *)count);
    for (size_t i = 0; i < sizeof(float[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)a)[i];
    free(a);
    for (size_t i = 0; i < sizeof(float[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)b)[i];
    free(b);
    for (size_t i = 0; i < sizeof(int[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)count)[i];
    free(count);
    printf("%u\n", hash);
    return 0;
}
