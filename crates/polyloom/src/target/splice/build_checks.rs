//! What happens to the output in a build whose macros, types or `#if` branches are not those that
//! it was made for. Where `#if` can tell, that build gets the original loops. Otherwise it stops.

use super::Rewrite;
use super::hygiene;
use super::temporaries::{self, Shrunk};
use crate::front::Unit;
use crate::ir::region::{BuildCheck, BuildTest};
use crate::loops::Definition;
use crate::target::prelude::Prelude;
use itertools::{Either, Itertools};

/// A bit-field's width must be a constant, and a negative one is an error that shows its name.
static REQUIRE: Definition = Definition {
    name: "PL_REQUIRE",
    needs: &[],
    text: "#ifdef __GNUC__
#define PL_REQUIRE(pl_fact) (void)__extension__ sizeof(struct { int macros_or_types_changed_so_run_polyloom_again : (pl_fact) ? 1 : -1; })
#else
#define PL_REQUIRE(pl_fact) (void)sizeof(struct { int macros_or_types_changed_so_run_polyloom_again : (pl_fact) ? 1 : -1; })
#endif",
};

static SAME_TYPE: Definition = Definition {
    name: "PL_SAME_TYPE",
    needs: &[],
    text: "#ifdef __GNUC__
#define PL_SAME_TYPE(pl_a, pl_b) __builtin_types_compatible_p(__typeof__(pl_a), pl_b)
#else
#define PL_SAME_TYPE(pl_a, pl_b) (sizeof(pl_a) == sizeof(pl_b))
#endif",
};

/// The first test fails for a body such as `1 + 2`, which would not bind as one operand.
static IS_INTEGER: Definition = Definition {
    name: "PL_IS_INTEGER",
    needs: &[],
    text: "#define PL_IS_INTEGER(pl_a, pl_b) \\
  (~pl_a == ~(pl_a) && sizeof(pl_a) == sizeof(pl_b) && (0 * pl_a - 1 > 0) == ((pl_b)0 - 1 > 0))",
};

static SAME_TEXT: Definition = Definition {
    name: "PL_SAME_TEXT",
    needs: &[],
    text: "#define PL_TEXT(pl_a) #pl_a
#ifdef __GNUC__
#define PL_SAME_TEXT(pl_a, pl_b) (__builtin_strcmp(PL_TEXT(pl_a), PL_TEXT(pl_b)) == 0)
#else
#define PL_SAME_TEXT(pl_a, pl_b) (sizeof PL_TEXT(pl_a) == sizeof PL_TEXT(pl_b))
#endif",
};

static LENGTH: Definition = Definition {
    name: "PL_LENGTH",
    needs: &[&SAME_TEXT],
    text: "#define PL_LENGTH(pl_a) sizeof PL_TEXT(pl_a)",
};

static SPARE: Definition = Definition {
    name: "PL_SPARE",
    needs: &[],
    text: "#if defined __GNUC__ || defined __clang__
#define PL_SPARE __attribute__((__unused__))
#else
#define PL_SPARE
#endif",
};

/// The definitions that `code` uses. A build that gets the original loops must not be warned of them.
pub fn definitions(prelude: &Prelude, code: &str, rewrites: &[Rewrite]) -> Vec<String> {
    let lines = prelude.lines(code);
    let is_static = |line: &String| line.starts_with("static ");
    if !lines.iter().any(is_static) || rewrites.iter().all(|it| own_build(it).is_none()) {
        return lines;
    }
    let spare = prelude.require(&SPARE);
    let marked =
        lines.into_iter().map(|it| if is_static(&it) { format!("{spare} {it}") } else { it });
    prelude.lines(&spare).into_iter().chain(marked).collect()
}

/// The conditions of the checks whose failure the original text can make up for, and the other
/// checks. It cannot where the text around it has been edited.
fn sorted(rewrite: &Rewrite) -> (Vec<&str>, Vec<&BuildCheck>) {
    let Shrunk { arrays, early, .. } = temporaries::shrunk(rewrite);
    let (is_whole, is_in_place) =
        (arrays.is_empty() || early.is_some(), rewrite.region.frame.is_none());
    rewrite.region.build_checks.iter().partition_map(|check| match &check.test {
        BuildTest::Preprocessor(test) if is_whole && (is_in_place || test.contains("NDEBUG")) => {
            Either::Left(&**test)
        }
        _ => Either::Right(check),
    })
}

/// The condition for `#if` without which the region is to be compiled as it is written.
pub fn own_build(rewrite: &Rewrite) -> Option<String> {
    let test = sorted(rewrite).0.join(" && ");
    (!test.is_empty())
        .then(|| format!("{test} /* polyloom: other builds get the original loops */"))
}

/// The other checks, as lines of a block.
pub fn lines(unit: &Unit, prelude: &Prelude, rewrite: &Rewrite) -> Vec<String> {
    let (of_macros, of_values): (Vec<_>, Vec<_>) =
        sorted(rewrite).1.into_iter().partition(|check| {
            matches!(
                check.test,
                BuildTest::Preprocessor(_) | BuildTest::SameExpansion(..) | BuildTest::Unnamed(..)
            )
        });
    let [of_macros, of_values] = [of_macros, of_values]
        .map(|checks| checks.into_iter().flat_map(|check| stop(check, prelude)).collect_vec());
    [of_macros, hygiene::in_region(unit, prelude, &rewrite.region, &of_values)].concat()
}

fn stop(check: &BuildCheck, prelude: &Prelude) -> Vec<String> {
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
        BuildTest::Unnamed(call, names) => {
            let length = format!("{}(({call}))", prelude.require(&LENGTH));
            let (known, require) = (prelude.free_name("pl_length"), prelude.require(&REQUIRE));
            let lengthened = names.iter().map(|name| format!("#define {name} {name}_"));
            let first = format!(
                "{{ enum {{ {known} = {length} }}; /* A longer name must not lengthen it. */"
            );
            let last = format!("  {require}({known} == {length}); }}");
            let restored = names.iter().map(|name| format!("#undef {name}"));
            return [first].into_iter().chain(lengthened).chain([last]).chain(restored).collect();
        }
        BuildTest::Constant(fact) => fact.clone(),
        BuildTest::Integer(name, ty) => format!("{}({name}, {ty})", prelude.require(&IS_INTEGER)),
        BuildTest::SameType(object, ty) => {
            format!("{}({object}, {ty})", prelude.require(&SAME_TYPE))
        }
        BuildTest::SameExpansion(call, body) => {
            format!("{}(({call}), ({body}))", prelude.require(&SAME_TEXT))
        }
    };
    vec![format!("{}({fact});", prelude.require(&REQUIRE))]
}
