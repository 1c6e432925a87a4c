// options: --scheduler original
// sizes: 1 2 3 5 41
// expect: optimized
// output-lacks: PL_INDEPENDENT
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void kernel(int n, int a[restrict n][n])
{
#pragma scop
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            int options[2] = {a[y][x], -a[y][x]};
            a[y][x] = options[a[y][x] & 1];
        }
#pragma endscop
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1;
    unsigned seed = 1, hash = 0;
    int *a = malloc(sizeof(int[n][n]));
    for (size_t i = 0; i < sizeof(int[n][n]) / sizeof(int); i++)
        a[i] = (seed = seed * 69069 + 1) >> 24;
    kernel(n, (void *)a);
    for (size_t i = 0; i < sizeof(int[n][n]); i++)
        hash = hash * 31 + ((unsigned char *)a)[i];
    free(a);
    printf("%u\n", hash);
    return 0;
}
