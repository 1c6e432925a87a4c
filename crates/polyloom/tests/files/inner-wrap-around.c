// options: --scheduler original
// sizes: 1 2 3 5 41
// expect: optimized
// output-has: b[y][x] = a[y][x - 1] + a[$][x + 1];
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, float a[restrict n][n], float b[restrict n][n])
{
#pragma scop
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            b[y][x] = a[y][(x + n - 1) % n] + a[(y + 1) % n][(x + 1) % n];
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
