/* These replace the weak definitions of weak-definitions.c. */
#define TWICE(name) float name(const float *m, int i) { return 2 * m[i]; }
TWICE(before) TWICE(after) TWICE(by_operator) TWICE(in_a_header) TWICE(redeclared) TWICE(in_a_block)
TWICE(label) TWICE(elsewhere)

const int margin = 1;

float *kept;
void look_at(float *p) { kept = p; }
void *get_block(__SIZE_TYPE__ bytes) { return kept = __builtin_malloc(bytes); }
