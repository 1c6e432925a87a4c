/* The source of format-1.plan. The tokens of its regions must stay as they are. */
void product(int n, double c[restrict n][n], double a[restrict n][n], double b[restrict n][n]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
#pragma endscop
}

void add(int n, double a[restrict n][n], double b[restrict n][n]) {
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      a[i][j] += b[i][j];
#pragma endscop
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      b[i][j] = a[i][j] * 2;
#pragma endscop
}

void smear(int n, double a[n][n]) {
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++)
      a[i][j] = a[i - 1][j] + a[i][j - 1];
#pragma endscop
}
