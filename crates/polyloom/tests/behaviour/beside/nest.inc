for (int j = 1; j < n; j++)
  for (int i = 0; i < n; i++) a[i][j] += a[i][j - 1];
