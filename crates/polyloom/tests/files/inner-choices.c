// options: --scheduler original
// sizes: 1 2 3 5 41
// expect: optimized
// output-has: level = $(leaky <
// output-count: 3 , $($, ...;
// output-count: 1 marks[y][x] = $(leaky < 20, rounded, 0)
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static float at_least(float value, float floor)
{
    if (value < floor)
        return floor;
    return value;
}

void kernel(int n, float a[restrict n][n], float b[restrict n][n], unsigned char marks[restrict n][n])
{
#pragma scop
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            float leaky = a[y][x] > 0 && a[y][x] < 90 ? a[y][x] : 0.1f * a[y][x];
            float level = at_least(leaky, -5);
            if (level > 60)
                level -= 7;
            if (level < 3)
                b[y][x] = 1 / level;
            else
                b[y][x] = level * level;
            int rounded = (int)(level + 0.5f);
            marks[y][x] = leaky < 20 ? rounded : 0;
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
    unsigned char *marks = malloc(sizeof(unsigned char[n][n]));
    for (size_t i = 0; i < sizeof(unsigned char[n][n]) / sizeof(unsigned char); i++)
        marks[i] = (seed = seed * 69069 + 1) >> 24;
    kernel(n, (void *)a, (void *)b, (void *)marks);
    for (size_t i = 0; i < sizeof(float[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)a)[i];
    free(a);
    for (size_t i = 0; i < sizeof(float[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)b)[i];
    free(b);
    for (size_t i = 0; i < sizeof(unsigned char[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)marks)[i];
    free(marks);
    printf("%u\n", hash);
    return 0;
}
