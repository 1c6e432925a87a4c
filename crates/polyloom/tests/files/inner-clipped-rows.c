// options: --thread-work 0
// sizes: 1 2 3 5 41
// expect: optimized
// report-has: "scheduler": "original"
// output-has: $ += 0.1f * a[y - 2][x + 2]; $ += 0.1f * a[y - 1][x - 2];
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, float a[restrict n][n], float b[restrict n][n])
{
#pragma scop
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            float sum = 0;
            for (int i = y - 2; i <= y + 2; i++)
                for (int j = x - 2; j <= x + 2; j++)
                    if (i >= 0 && i < n && j >= 0 && j < n)
                        sum += 0.1f * a[i][j];
            b[y][x] = sum;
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
