float total(int count, const float *values) {
  float sum = 0;
  for (int i = 0; i < count; i++) sum += values[i];
  return sum;
}
