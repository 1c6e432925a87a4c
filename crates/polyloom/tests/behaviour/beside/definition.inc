#define LATE 3
a[i][0]++;
