//! Which functions a source defines for others, judged by its text alone. A mistake costs only a gain.

use crate::front::preprocess::source::SourceFile;

pub fn defined_functions(source: &[u8]) -> Vec<String> {
    let tokens = SourceFile::new(source).tokens;
    let (mut found, mut depth, mut name, mut is_static) = (Vec::new(), 0, None, false);
    for pair in tokens.windows(2) {
        let [token, next] = pair else { continue };
        depth = (depth + token.nesting()).max(0);
        if depth > 0 {
            continue;
        }
        if token.ends_statement() {
            (name, is_static) = (None, false);
        } else if token.is(")") && next.is("{") {
            found.extend(name.take().filter(|_| !is_static));
        } else if token.is_word() && next.is("(") && !token.text.starts_with("__at") {
            name = Some(token.text.to_string());
        }
        is_static |= token.is("static");
    }
    found.retain(|name| name != "main");
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_definitions_with_external_linkage_count() {
        let source = "int a(int); static int b(void) { return 0; } int t[] = {1};\n\
            API(int) *c(int (*f)(int)) { if (f) { return 0; } }\n\
            __attribute__((hot)) void d(void) {} int main(void) {}";
        assert_eq!(super::defined_functions(source.as_bytes()), ["c", "d"]);
    }
}
