// options: --scheduler original
// sizes: 1 2 3 5 41
// expect: optimized
// report-lacks: short loops are written out
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, float a[restrict n][13], float b[restrict n][12])
{
#pragma scop
    for (int y = 0; y < n; y++)
        for (int k = 0; k < 12; k++)
            b[y][k] = 2 * a[y][k + 1];
#pragma endscop
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1;
    unsigned seed = 1, hash = 0;
    float *a = malloc(sizeof(float[n][13]));
    for (size_t i = 0; i < sizeof(float[n][13]) / sizeof(float); i++)
        a[i] = (int)((seed = seed * 69069 + 1) >> 24) - 100;
    float *b = malloc(sizeof(float[n][12]));
    for (size_t i = 0; i < sizeof(float[n][12]) / sizeof(float); i++)
        b[i] = (int)((seed = seed * 69069 + 1) >> 24) - 100;
    kernel(n, (void *)a, (void *)b);
    for (size_t i = 0; i < sizeof(float[n][13]); i++)
        hash = hash * 31 + ((unsigned char *)a)[i];
    free(a);
    for (size_t i = 0; i < sizeof(float[n][12]); i++)
        hash = hash * 31 + ((unsigned char *)b)[i];
    free(b);
    printf("%u\n", hash);
    return 0;
}
