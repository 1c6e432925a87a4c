/* Five stages over declared images, with a small table. */
#include "../harness.h"

#define H 120
#define W 160
uint8_t in[H][W], out[H][W];
static uint8_t blur_x[H][W], blur_xy[H][W], edge[H][W], reversed[H][W];
static const int gauss[3] = {68, 99, 68};
static inline int max2(int a, int b) { return a > b ? a : b; }
static inline int abs1(int a) { return a < 0 ? -a : a; }
void kernel(int h, int w)
{
    for (int y = 0; y < h; y++)
        for (int x = 1; x < w - 1; x++) {
            int acc = 0;
            for (int k = -1; k <= 1; k++) acc += in[y][x + k] * gauss[k + 1];
            blur_x[y][x] = acc / 235;
        }
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            int acc = 0;
            for (int k = -1; k <= 1; k++) acc += blur_x[y + k][x] * gauss[k + 1];
            blur_xy[y][x] = acc / 235;
        }
    for (int y = 2; y < h - 2; y++)
        for (int x = 2; x < w - 2; x++) {
            int m = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) m = max2(m, abs1(blur_xy[y + dy][x + dx] - blur_xy[y][x]));
            edge[y][x] = m;
        }
    for (int y = 2; y < h - 2; y++)
        for (int x = 2; x < w - 2; x++) reversed[y][x] = 255 - edge[y][x];
    for (int y = 3; y < h - 3; y++)
        for (int x = 3; x < w - 3; x++) {
            int root = 1;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    if (dy != 0 || dx != 0) root &= reversed[y + dy][x + dx] < reversed[y][x];
            out[y][x] = root ? 255 : 0;
        }
}

void run(int n) { use_bytes(in, sizeof in), use_bytes(out, sizeof out), kernel(n < H ? n : H, n < W ? n : W); }
