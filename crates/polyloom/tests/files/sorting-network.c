// A median filter whose body is a sorting network of 140 exchanges. It is modelled as one statement.
// options: --scheduler auto
// expect: preserved
// report-lacks: more work than it is likely to repay
#include <stdio.h>
#define S(a, b) if (p[a] > p[b]) { unsigned char t = p[a]; p[a] = p[b]; p[b] = t; }
enum { H = 200, W = 300 };
static unsigned char in[H * W], out[H * W];
void median(int h, int w, const unsigned char *in, unsigned char *out) {
  for (int y = 2; y < h - 2; y++)
    for (int x = 2; x < w - 2; x++) {
      unsigned char p[25];
      for (int e = 0; e < 5; e++)
        for (int d = 0; d < 5; d++) p[e * 5 + d] = in[(y + e - 2) * w + x + d - 2];
      S(0,1) S(2,3) S(4,5) S(6,7) S(8,9) S(10,11) S(12,13) S(14,15) S(16,17) S(18,19)
      S(20,21) S(22,23) S(0,2) S(1,3) S(4,6) S(5,7) S(8,10) S(9,11) S(12,14) S(13,15)
      S(16,18) S(17,19) S(20,22) S(21,23) S(1,2) S(5,6) S(9,10) S(13,14) S(17,18) S(21,22)
      S(0,4) S(1,5) S(2,6) S(3,7) S(8,12) S(9,13) S(10,14) S(11,15) S(16,20) S(17,21)
      S(18,22) S(19,23) S(2,4) S(3,5) S(10,12) S(11,13) S(18,20) S(19,21) S(1,2) S(3,4)
      S(5,6) S(9,10) S(11,12) S(13,14) S(17,18) S(19,20) S(21,22) S(0,8) S(1,9) S(2,10)
      S(3,11) S(4,12) S(5,13) S(6,14) S(7,15) S(16,24) S(4,8) S(5,9) S(6,10) S(7,11)
      S(20,24) S(2,4) S(3,5) S(6,8) S(7,9) S(10,12) S(11,13) S(18,20) S(19,21) S(22,24)
      S(1,2) S(3,4) S(5,6) S(7,8) S(9,10) S(11,12) S(13,14) S(17,18) S(19,20) S(21,22)
      S(23,24) S(0,16) S(1,17) S(2,18) S(3,19) S(4,20) S(5,21) S(6,22) S(7,23) S(8,24)
      S(8,16) S(9,17) S(10,18) S(11,19) S(12,20) S(13,21) S(14,22) S(15,23) S(4,8) S(5,9)
      S(6,10) S(7,11) S(12,16) S(13,17) S(14,18) S(15,19) S(20,24) S(2,4) S(3,5) S(6,8)
      S(7,9) S(10,12) S(11,13) S(14,16) S(15,17) S(18,20) S(19,21) S(22,24) S(1,2) S(3,4)
      S(5,6) S(7,8) S(9,10) S(11,12) S(13,14) S(15,16) S(17,18) S(19,20) S(21,22) S(23,24)
      out[y * w + x] = p[12];
    }
}
int main(void) {
  unsigned s = 1;
  for (int i = 0; i < H * W; i++) in[i] = (s = s * 1664525u + 1013904223u) >> 24;
  median(H, W, in, out);
  for (int i = 0; i < H * W; i++) s = s * 31 + out[i];
  printf("%u\n", s);
}
