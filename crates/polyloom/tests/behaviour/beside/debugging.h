static inline void release(float *p) {
#ifdef DEBUG
  printf("%g ", p[777]);
#endif
  free(p);
}
