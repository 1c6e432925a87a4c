//! Keeps the user's macros, such as `#define float double`, away from the words of generated code.
//!
//! Generated text means what it says in plain C, but for the macros that the front end chose to
//! spell. Every other macro that it names is set aside while it is compiled.

use crate::front::Unit;
use crate::ir::region::Region;
use crate::loops::words;
use crate::target::runtime::Prelude;
use itertools::Itertools;

/// A macro of one of these names changes types whose sizes and ranges the output takes for granted.
const TYPE_WORDS: [&str; 8] =
    ["char", "short", "int", "long", "signed", "unsigned", "float", "double"];

/// Generated lines that stand in the place of a region.
pub fn in_region(unit: &Unit, prelude: &Prelude, region: &Region, lines: &[String]) -> Vec<String> {
    let code = lines.join("\n");
    // Our macros expand here, so their words count too.
    let definitions = prelude.lines(&code).join("\n").replace("\\\n", " ");
    let macros = definitions.lines().filter(|line| line.starts_with("#define"));
    let code = macros.chain([&*code]).join("\n");
    without(unit.intruding_macros(&code, region.span.start, &region.spelled_macros), lines)
}

/// The definitions at an offset, for the `code` of these regions.
pub fn at_file_scope<'r>(
    unit: &Unit,
    offset: usize,
    definitions: &[String],
    code: &str,
    regions: impl Iterator<Item = &'r Region>,
) -> Vec<String> {
    let text = definitions.join("\n");
    let names = unit.intruding_macros(&text, offset, &Default::default());

    let symbols = regions.flat_map(|region| &region.symbols);
    let types = symbols.filter_map(|symbol| symbol.ty.innermost().specifier()).join(" ");
    let is_used = |word| [&*text, code, &types].iter().any(|it| words(it).contains(&word));
    let plain = TYPE_WORDS.into_iter().filter(|&word| is_used(word) && !unit.may_be_macro(word));
    let test = plain.map(|word| format!("defined {word}")).join(" || ");
    let mut lines = Vec::new();
    if !test.is_empty() {
        let error = "#error \"polyloom assumed that no macro renames these types; run it again\"";
        lines.extend([format!("#if {test}"), error.into(), "#endif".into()]);
    }
    [lines, without(names, definitions)].concat()
}

fn without(names: Vec<String>, lines: &[String]) -> Vec<String> {
    let names = names.iter().unique();
    let hide = |name| [format!("#pragma push_macro(\"{name}\")"), format!("#undef {name}")];
    let restored = names.clone().map(|name| format!("#pragma pop_macro(\"{name}\")"));
    names.flat_map(hide).chain(lines.iter().cloned()).chain(restored).collect()
}
