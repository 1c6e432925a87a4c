// options: --scheduler original
// sizes: 1 2 3 5 41
// expect: optimized
// output-count: 1 = $(a[y][x], a[y][x + 1])
// output-count: 2 PL_ROLLED for
// output-count: 1 PL_UNROLLED for
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, unsigned char a[restrict n][n + 8], unsigned char change[restrict n][n], int total[restrict n])
{
#pragma scop
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            change[y][x] = abs(a[y][x] - a[y][x + 1]) + abs(a[y][x] - total[y]);
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            for (int k = 0; k < 8; k++)
                total[y] += abs(a[y][x + k] - a[0][k]);
    for (int y = 0; y < n; y++)
        for (int i = 0; i < 8; i++)
            for (int k = 0; k < 8; k++)
                total[y] += abs(a[y][k] - a[0][i]);
#pragma endscop
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1;
    unsigned seed = 1, hash = 0;
    unsigned char *a = malloc(sizeof(unsigned char[n][n + 8]));
    for (size_t i = 0; i < sizeof(unsigned char[n][n + 8]) / sizeof(unsigned char); i++)
        a[i] = (seed = seed * 69069 + 1) >> 24;
    unsigned char *change = malloc(sizeof(unsigned char[n][n]));
    for (size_t i = 0; i < sizeof(unsigned char[n][n]) / sizeof(unsigned char); i++)
        change[i] = (seed = seed * 69069 + 1) >> 24;
    int *total = malloc(sizeof(int[n]));
    for (size_t i = 0; i < sizeof(int[n]) / sizeof(int); i++)
        total[i] = (seed = seed * 69069 + 1) >> 24;
    kernel(n, (void *)a, (void *)change, (void *)total);
    for (size_t i = 0; i < sizeof(unsigned char[n][n + 8]); i++)
        hash = hash * 31 + ((unsigned char *)a)[i];
    free(a);
    for (size_t i = 0; i < sizeof(unsigned char[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)change)[i];
    free(change);
    for (size_t i = 0; i < sizeof(int[n]); i++)
        hash = hash * 31 + ((unsigned char *)total)[i];
    free(total);
    printf("%u\n", hash);
    return 0;
}
