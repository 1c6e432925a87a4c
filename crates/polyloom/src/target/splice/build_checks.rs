//! What happens to the output in a build whose macros, types or `#if` branches are not those that
//! it was made for. Where `#if` can tell, that build gets the original loops. Otherwise it stops.

use super::Rewrite;
use super::hygiene;
use super::temporaries::{self, Shrunk};
use crate::front::Unit;
use crate::ir::region::{BuildCheck, BuildTest};
use crate::target::runtime::Prelude;
use itertools::{Either, Itertools};

/// The definitions that `code` uses. A build that gets the original loops must not be warned of them.
pub fn definitions(prelude: &Prelude, code: &str, rewrites: &[Rewrite]) -> Vec<String> {
    let lines = prelude.lines(code);
    let is_static = |line: &String| line.starts_with("static ");
    if !lines.iter().any(is_static) || rewrites.iter().all(|it| own_build(it).is_none()) {
        return lines;
    }
    let spare = prelude.require("PL_SPARE");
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
            let length = format!("{}(({call}))", prelude.require("PL_LENGTH"));
            let (known, require) = (prelude.free_name("pl_length"), prelude.require("PL_REQUIRE"));
            let lengthened = names.iter().map(|name| format!("#define {name} {name}_"));
            let first = format!(
                "{{ enum {{ {known} = {length} }}; /* A longer name must not lengthen it. */"
            );
            let last = format!("  {require}({known} == {length}); }}");
            let restored = names.iter().map(|name| format!("#undef {name}"));
            return [first].into_iter().chain(lengthened).chain([last]).chain(restored).collect();
        }
        BuildTest::Constant(fact) => fact.clone(),
        BuildTest::Integer(name, ty) => {
            format!("{}({name}, {ty})", prelude.require("PL_IS_INTEGER"))
        }
        BuildTest::SameType(object, ty) => {
            format!("{}({object}, {ty})", prelude.require("PL_SAME_TYPE"))
        }
        BuildTest::SameExpansion(call, body) => {
            format!("{}(({call}), ({body}))", prelude.require("PL_SAME_TEXT"))
        }
    };
    vec![format!("{}({fact});", prelude.require("PL_REQUIRE"))]
}
