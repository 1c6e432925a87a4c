/* Three temporaries, whose rings are far larger than the frame of the original. */
void stage(float in[240][256], float out[240][256]);
static float a[240][256], b[240][256], c[240][256];
void stage(float in[240][256], float out[240][256]) {
  for (int y = 0; y < 240; y++)
    for (int x = 0; x < 256; x++) a[y][x] = in[y][x] * in[y][x];
  for (int y = 1; y < 239; y++)
    for (int x = 0; x < 256; x++) b[y][x] = a[y - 1][x] + a[y][x] + a[y + 1][x];
  for (int y = 2; y < 238; y++)
    for (int x = 0; x < 256; x++) c[y][x] = b[y - 1][x] + b[y][x] + b[y + 1][x];
  for (int y = 3; y < 237; y++)
    for (int x = 0; x < 256; x++) out[y][x] = c[y - 1][x] + c[y][x] + c[y + 1][x];
}
