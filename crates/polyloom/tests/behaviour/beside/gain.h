#ifndef GAIN
#define GAIN 2
#endif
float total(int count, const float *values);
