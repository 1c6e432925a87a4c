static void report(void) { printf("%g ", kept[777]); }
