// options: --scheduler pluto --thread-work 1
// sizes: 1 2 3 41
// expect: optimized
// report-has: each side of a pivot
// output-count: 6 PL_INDEPENDENT for
// output-has: firstprivate(cost, k, $)
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, unsigned cost[restrict n][n])
{
#pragma scop
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                cost[i][j] = cost[i][j] / 2 + cost[i][k] * cost[k][j];
#pragma endscop
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1;
    unsigned seed = 1, hash = 0;
    unsigned *cost = malloc(sizeof(unsigned[n][n]));
    for (size_t i = 0; i < sizeof(unsigned[n][n]) / sizeof(unsigned); i++)
        cost[i] = (seed = seed * 69069 + 1) >> 24;
    kernel(n, (void *)cost);
    for (size_t i = 0; i < sizeof(unsigned[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)cost)[i];
    free(cost);
    printf("%u\n", hash);
    return 0;
}
