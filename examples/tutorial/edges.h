#include <stdint.h>

/* Sets each pixel of `out` that is 3 or more from the border to the strength of the edge there.
   Returns 0, or -1 if there is no memory. */
int find_edges(int w, int h, const uint8_t *in, uint8_t *out);

/* Tells the user interface that some work has been done. */
void progress(int row, int rows);
