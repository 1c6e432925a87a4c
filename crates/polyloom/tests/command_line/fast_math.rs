//! Flags that let the compiler reorder sums let polyloom do so too.

use crate::{Project, compilers, has};

/// The sum loses all its ones in the order of the text, and keeps most of them in any other.
const SUM: &str = "#include <stdio.h>
float a[4000];
__attribute__((noinline)) float sum(int n, const float *restrict a) {
  float s = 1 << 24;
  for (int i = 0; i < n; i++) s += a[i];
  return s;
}
int main(void) {
  for (volatile int i = 0; i < 4000; i++) a[i] = 1;
  printf(\"%.1f\\n\", sum(4000, a));
}
";
const GREATEST: &str = "float greatest(int n, const float *restrict a) {
  float m = a[0];
  for (int i = 0; i < n; i++) m = a[i] > m ? a[i] : m;
  return m;
}
";
const OPT: &str = "polyloom opt k.c --scheduler pluto -o o.c";

fn reorders(source: &str, flags: &str) -> bool {
    let project = Project::new();
    project.write("k.c", source);
    project.succeeds(&format!("CC=gcc {OPT} -- {flags}")).stderr.contains("reassociated")
}

#[test]
fn only_as_far_as_the_flags_allow() {
    let pinned = SUM.replace("(noinline)", "(noinline, optimize(\"no-associative-math\"))");
    for (source, flags, expected) in [
        (SUM, "-O3", false),
        (SUM, "-Ofast", true),
        (SUM, "-Ofast -fno-finite-math-only", true),
        (SUM, "-O3 -fassociative-math", false),
        (SUM, "-O3 -ffast-math -fno-associative-math", false),
        (&pinned, "-Ofast", false),
        (GREATEST, "-Ofast", true),
        (GREATEST, "-Ofast -fno-finite-math-only", false),
    ] {
        assert_eq!(reorders(source, flags), expected, "{flags}\n{source}");
    }
}

#[test]
fn a_build_without_them_gets_the_original_order() {
    let project = Project::new();
    project.write("k.c", SUM);
    for compiler in compilers() {
        // Without optimization the compiler itself keeps the order.
        let keeps_order = |flags: &str| {
            let build = format!("{compiler} -Wall -Wundef -Werror {flags} o.c && ./a.out");
            project.succeeds(&build).stdout == "16777216.0\n"
        };
        project.succeeds(&format!("CC={compiler} {OPT} -- -ffast-math"));
        assert!(!keeps_order("-ffast-math") && keeps_order(""), "{compiler}");
        project.succeeds(&format!("CC={compiler} {OPT} --reassociate -- -ffast-math"));
        assert!(!keeps_order(""), "{compiler}");
    }
}

#[test]
fn check_then_compares_with_a_tolerance() {
    let project = Project::new();
    project.write("k.c", SUM);
    let check = "polyloom check k.c --scheduler pluto --tolerance";
    let ran = project.succeeds(&format!("{check} 1e-3 -- -O0 -ffast-math"));
    has(&ran.stdout, "same results at a tolerance of 1e-3");
    project.fails(&format!("{check} 1e-6 -- -O0 -ffast-math"), 1, "the results differ");
}
