//! Pragmas that keep a rewritten region from earning warnings which the original did not.

use crate::loops::Definition;

/// Starts the original loops, which keep the warnings that come from their text.
pub static ORIGINAL: Definition = Definition {
    name: "PL_ORIGINAL",
    needs: &[],
    text: r#"/* From the tests on sizes, gcc infers values that never occur, and would warn of them. */
#if defined __clang__
#define PL_ORIGINAL _Pragma("GCC diagnostic push")
#elif defined __GNUC__ && __GNUC__ >= 6
#define PL_ORIGINAL _Pragma("GCC diagnostic push") \
  _Pragma("GCC diagnostic ignored \"-Wpragmas\"") \
  _Pragma("GCC diagnostic ignored \"-Waggressive-loop-optimizations\"") \
  _Pragma("GCC diagnostic ignored \"-Walloc-size-larger-than=\"") \
  _Pragma("GCC diagnostic ignored \"-Warray-bounds\"") \
  _Pragma("GCC diagnostic ignored \"-Wmaybe-uninitialized\"") \
  _Pragma("GCC diagnostic ignored \"-Wrestrict\"") \
  _Pragma("GCC diagnostic ignored \"-Wstringop-overflow\"") \
  _Pragma("GCC diagnostic ignored \"-Wstringop-overread\"")
#else
#define PL_ORIGINAL
#endif"#,
};

/// Starts the generated loops.
pub static QUIET: Definition = Definition {
    name: "PL_QUIET",
    needs: &[&ORIGINAL],
    text: r#"/* A statement that is copied for a border, or for one value of its counter, may hold a test that
   cannot fail or an operation that is never reached. An array may have an element for each thread. */
#if defined __clang__ || (defined __GNUC__ && __GNUC__ >= 6)
#define PL_QUIET PL_ORIGINAL \
  _Pragma("GCC diagnostic ignored \"-Wtype-limits\"") \
  _Pragma("GCC diagnostic ignored \"-Wvla\"") \
  _Pragma("GCC diagnostic ignored \"-Wsign-compare\"") \
  _Pragma("GCC diagnostic ignored \"-Wtautological-compare\"") \
  _Pragma("GCC diagnostic ignored \"-Wdiv-by-zero\"") \
  _Pragma("GCC diagnostic ignored \"-Warray-bounds\"") \
  _Pragma("GCC diagnostic ignored \"-Wshift-count-negative\"") \
  _Pragma("GCC diagnostic ignored \"-Wshift-count-overflow\"")
#define PL_END_QUIET _Pragma("GCC diagnostic pop")
#else
#define PL_QUIET
#define PL_END_QUIET
#endif"#,
};

/// Ends either.
pub static END_QUIET: Definition = Definition { name: "PL_END_QUIET", needs: &[&QUIET], text: "" };
