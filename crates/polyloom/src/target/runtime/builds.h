// The checks that stop a build with other macros or types.

//: PL_REQUIRE
// A bit-field's width must be a constant, and a negative one is an error that shows its name.
#ifdef __GNUC__
#define PL_REQUIRE(pl_fact) (void)__extension__ sizeof(struct { int macros_or_types_changed_so_run_polyloom_again : (pl_fact) ? 1 : -1; })
#else
#define PL_REQUIRE(pl_fact) (void)sizeof(struct { int macros_or_types_changed_so_run_polyloom_again : (pl_fact) ? 1 : -1; })
#endif

//: PL_SAME_TYPE
#ifdef __GNUC__
#define PL_SAME_TYPE(pl_a, pl_b) __builtin_types_compatible_p(__typeof__(pl_a), pl_b)
#else
#define PL_SAME_TYPE(pl_a, pl_b) (sizeof(pl_a) == sizeof(pl_b))
#endif

//: PL_IS_INTEGER
// The first test fails for a body such as `1 + 2`, which would not bind as one operand.
#define PL_IS_INTEGER(pl_a, pl_b) \
  (~pl_a == ~(pl_a) && sizeof(pl_a) == sizeof(pl_b) && (0 * pl_a - 1 > 0) == ((pl_b)0 - 1 > 0))

//: PL_SAME_TEXT PL_TEXT
#define PL_TEXT(pl_a) #pl_a
#ifdef __GNUC__
#define PL_SAME_TEXT(pl_a, pl_b) (__builtin_strcmp(PL_TEXT(pl_a), PL_TEXT(pl_b)) == 0)
#else
#define PL_SAME_TEXT(pl_a, pl_b) (sizeof PL_TEXT(pl_a) == sizeof PL_TEXT(pl_b))
#endif

//: PL_LENGTH
#define PL_LENGTH(pl_a) sizeof PL_TEXT(pl_a)
