/* Read before the file that includes it renames `float`. */
typedef float single;
typedef float real;
enum { STEP = 2 };
static float narrow[200][200];
static inline float third(const float *a, int n, int y, int x) { return (float)(a[y * n + x] / 3.0); }
static inline single seventh(const single *a, int n, int y, int x) { return (real)(a[y * n + x] / 7.0) * STEP; }
