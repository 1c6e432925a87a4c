a[i][j] += SCALE * i + j;
