//! Stops the build of the output where a macro, type or `#if` branch is not what it was made for.

use crate::front::region::{BuildCheck, BuildTest};

/// A bit-field's width must be a constant, and a negative one is an error that shows its name.
const REQUIRE: &str = "#ifdef __GNUC__
#define PL_REQUIRE(pl_fact) (void)__extension__ sizeof(struct { int macros_or_types_changed_so_run_polyloom_again : (pl_fact) ? 1 : -1; })
#else
#define PL_REQUIRE(pl_fact) (void)sizeof(struct { int macros_or_types_changed_so_run_polyloom_again : (pl_fact) ? 1 : -1; })
#endif";

const SAME_TYPE: &str = "#ifdef __GNUC__
#define PL_SAME_TYPE(pl_a, pl_b) __builtin_types_compatible_p(__typeof__(pl_a), pl_b)
#else
#define PL_SAME_TYPE(pl_a, pl_b) (sizeof(pl_a) == sizeof(pl_b))
#endif";

/// The first test fails for a body such as `1 + 2`, which would not bind as one operand.
const IS_INTEGER: &str = "#define PL_IS_INTEGER(pl_a, pl_b) \\
  (~pl_a == ~(pl_a) && sizeof(pl_a) == sizeof(pl_b) && (0 * pl_a - 1 > 0) == ((pl_b)0 - 1 > 0))";

const SAME_TEXT: &str = "#define PL_TEXT(pl_a) #pl_a
#ifdef __GNUC__
#define PL_SAME_TEXT(pl_a, pl_b) (__builtin_strcmp(PL_TEXT(pl_a), PL_TEXT(pl_b)) == 0)
#else
#define PL_SAME_TEXT(pl_a, pl_b) (sizeof PL_TEXT(pl_a) == sizeof PL_TEXT(pl_b))
#endif";

/// The macros that the checks use, in the order in which to define them.
pub fn definitions<'a>(checks: impl Iterator<Item = &'a BuildCheck>) -> Vec<&'static str> {
    let needs: Vec<&[&str]> = checks
        .map(|check| match check.test {
            BuildTest::Preprocessor(_) => &[][..],
            BuildTest::Constant(_) => &[REQUIRE],
            BuildTest::Integer(..) => &[REQUIRE, IS_INTEGER],
            BuildTest::SameType(..) => &[REQUIRE, SAME_TYPE],
            BuildTest::SameExpansion(..) => &[REQUIRE, SAME_TEXT],
        })
        .collect();
    let is_needed = |definition: &&str| needs.iter().any(|needs| needs.contains(definition));
    [REQUIRE, IS_INTEGER, SAME_TYPE, SAME_TEXT].into_iter().filter(is_needed).collect()
}

/// The check as lines of a block. `own` gives one of our macros the name that it has in this file.
pub fn lines(check: &BuildCheck, own: &impl Fn(&str) -> String) -> Vec<String> {
    let fact = match &check.test {
        BuildTest::Preprocessor(condition) => {
            let message = format!("polyloom assumed that {}; run it again", check.text);
            let message = message.replace(['"', '\\'], " ");
            return vec![
                format!("#if !({condition})"),
                format!("#error \"{message}\""),
                "#endif".into(),
            ];
        }
        BuildTest::Constant(fact) => fact.clone(),
        BuildTest::Integer(name, ty) => format!("{}({name}, {ty})", own("PL_IS_INTEGER")),
        BuildTest::SameType(object, ty) => format!("{}({object}, {ty})", own("PL_SAME_TYPE")),
        BuildTest::SameExpansion(call, body) => {
            format!("{}(({call}), ({body}))", own("PL_SAME_TEXT"))
        }
    };
    vec![format!("{}({fact});", own("PL_REQUIRE"))]
}
