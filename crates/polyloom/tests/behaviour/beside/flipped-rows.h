static inline float included(const float *a, int n, int y, int x) { return a[y * n + x]; }
