//! Generated code for a C90 build. gcc and clang take the rest of C99 as extensions there, but
//! not its keywords, nor a declaration in the head of a loop:
//!
//! ```c
//! for (pl_int i = 0; i < n; i++) {        { pl_int i;
//!   ...                                   for (i = 0; i < n; i++) {
//! }                                         ...
//!                                         } }
//! ```

use crate::front::preprocess::lex::{Token, lex};
use itertools::Itertools;

const EXTENSIONS: [&str; 4] = ["pedantic", "long-long", "declaration-after-statement", "vla"];

/// The definitions at file scope, after pragmas that allow extensions from there on.
pub fn definitions(lines: &[String]) -> Vec<String> {
    let allowed = EXTENSIONS.map(|name| format!("#pragma GCC diagnostic ignored \"-W{name}\""));
    let lines = lines.iter().map(|line| line.replace("static inline ", "static __inline__ "));
    allowed.into_iter().chain(statements(&lines.collect_vec())).collect()
}

/// A line whose loop, if it opens one, is the only one of its block.
pub fn in_own_block(line: &str) -> String {
    parted(line).map_or(line.into(), |(declaration, head)| format!("{declaration} {head}"))
}

/// The printer puts the body of each loop in braces, and ends it on a line of its own.
pub fn statements(lines: &[String]) -> Vec<String> {
    let mut out: Vec<String> = Vec::new();
    // The depths at which our blocks end, and the latest of their first lines.
    let (mut depth, mut open, mut opening) = (0, Vec::new(), 0);
    // How many more loops OpenMP takes as one with the last, so that nothing may come between.
    let mut collapsed = 0;
    for line in lines {
        match parted(line) {
            Some((declaration, head)) if collapsed > 0 => {
                out[opening] += &format!(" {}", declaration.trim_start());
                out.push(head);
                collapsed -= 1;
            }
            Some((declaration, head)) => {
                opening = without_annotations(&out).len();
                collapsed = out[opening..].iter().find_map(|it| collapse(it)).map_or(0, |n| n - 1);
                let words = declaration.trim_start();
                out.insert(opening, declaration.replace(words, &format!("{{ {words}")));
                out.push(head);
                open.push(depth);
            }
            None => out.push(line.clone()),
        }
        let brace = |token: Token| i32::from(token.is("{")) - i32::from(token.is("}"));
        depth += lex(line.as_bytes()).map(brace).sum::<i32>();
        if let Some(last) = open.pop_if(|outside| depth <= *outside).and(out.last_mut()) {
            last.push_str(" }");
        }
    }
    out
}

/// The lines before the pragmas, and macros for pragmas, that govern the next one.
fn without_annotations(mut lines: &[String]) -> &[String] {
    loop {
        lines = match lines {
            [rest @ .., _, pragma, end] if pragma.starts_with("#pragma omp") && end == "#endif" => {
                rest
            }
            [rest @ .., last] if last.starts_with("#pragma omp") => rest,
            [rest @ .., last]
                if lex(last.as_bytes()).exactly_one().is_ok_and(|it| it.is_word()) =>
            {
                rest
            }
            _ => return lines,
        };
    }
}

fn collapse(pragma: &str) -> Option<usize> {
    pragma.split_once(" collapse(")?.1.split_once(')')?.0.parse().ok()
}

/// The declaration in a line that opens a loop, and the line without it. Both keep its margin.
fn parted(line: &str) -> Option<(String, String)> {
    let (margin, rest) = line.split_once("for (").filter(|it| it.0.trim().is_empty())?;
    let clause = lex(rest.as_bytes()).take_while(|token| !token.is(";")).collect_vec();
    let name = clause.iter().take_while(|token| token.is_word()).skip(1).last()?;
    let mut depth = 0;
    let further = clause.iter().tuple_windows().filter(|(token, _)| {
        depth += token.nesting();
        depth == 0 && token.is(",")
    });
    let names =
        [name].into_iter().chain(further.map(|(_, name)| name)).map(|it| &it.text).join(", ");
    let (ty, head) = rest.split_at(name.span.start);
    Some((format!("{margin}{ty}{names};"), format!("{margin}for ({head}")))
}
