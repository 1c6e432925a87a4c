// Under the schedulers that the test names, these regions fill in every field of the report.
#define N 500
void tell(void);

void smooth(int m, double in[restrict m][N], double out[m][N]) {
  double t[m][N];
  for (int i = 0; i < m; i++)
    for (int j = 0; j < N; j++) t[i][j] = in[i][j] * 2;
  for (int i = 1; i < m; i++)
    for (int j = 0; j < N; j++) out[i][j] = t[i - 1][j] + t[i][j];
}

void normalize(int n, double a[restrict n], double b[restrict n]) {
  double sum = 0;
  while (sum < 100) {
    for (int i = 0; i < n; i++) sum += a[i];
    for (int i = 0; i < n; i++) b[i] = a[i] / sum;
  }
}

void chain(int n, double a[restrict n]) {
  for (int i = 1; i < n; i++) a[i] = a[i - 1] * a[i];
  for (int i = 0; i < n; i++) tell();
}
