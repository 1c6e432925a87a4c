//! Attributes and assembler text, which the parser skips and which are read from the tokens.

use super::preprocess::lex::{TokenKind, join};
use super::preprocess::{Extent, FileKind, Stream};

/// An attribute, or an `asm` label or statement, which is named `asm`.
pub struct Attribute<'a> {
    /// Without underscores around it.
    pub name: &'a str,
    /// The strings with which its arguments begin, joined.
    pub text: String,
}

impl Stream {
    pub(super) fn attributes(&self, extent: Extent) -> Vec<Attribute<'_>> {
        let text = |at: usize| self.tokens.get(at).map_or("", |token| &token.text);
        let mut found = Vec::new();
        for at in extent.start..extent.end {
            let list = match (text(at), text(at + 1)) {
                ("__attribute__" | "__attribute", "(") => at + 2,
                ("[", "[") => at + 1,
                ("asm" | "__asm" | "__asm__", _) => {
                    let open = (at..self.tokens.len()).find(|&at| !self.tokens[at].is_word());
                    found.extend(open.map(|at| Attribute { name: "asm", text: self.strings(at) }));
                    continue;
                }
                _ => continue,
            };
            let (mut at, end) = (list + 1, self.after_group(list.min(self.tokens.len())));
            while at < end {
                let (name, text) = (text(at).trim_matches('_'), self.strings(at + 1));
                found.extend(self.tokens[at].is_word().then_some(Attribute { name, text }));
                at = self.after_group(at);
            }
        }
        found
    }

    /// The section and the alignment that some tokens ask for, as specifiers of another declaration.
    pub fn placement(&self, extent: Extent) -> Vec<String> {
        let spelled = |at: usize| join(&self.tokens[at..self.after_group(at + 1)]);
        let calls = (extent.start..extent.end)
            .filter(|&at| self.tokens.get(at + 1).is_some_and(|it| it.is("(")));
        let specifier = |at: usize| match self.tokens[at].text.trim_matches('_') {
            "Alignas" | "alignas" => Some(spelled(at)),
            name @ ("section" | "aligned") if self.has_attribute(extent, &[name]) => {
                Some(format!("__attribute__(({}))", spelled(at)))
            }
            _ => None,
        };
        calls.filter_map(specifier).collect()
    }

    pub(super) fn has_attribute(&self, extent: Extent, names: &[&str]) -> bool {
        self.attributes(extent).iter().any(|attribute| names.contains(&attribute.name))
    }

    /// All those outside system headers.
    pub(super) fn own_attributes(&self) -> Vec<Attribute<'_>> {
        let mut start = 0;
        let mut found = Vec::new();
        for run in self.origins.chunk_by(|a, b| a.place == b.place) {
            let extent = Extent { start, end: start + run.len() };
            start = extent.end;
            if run[0].place != FileKind::System {
                found.extend(self.attributes(extent));
            }
        }
        found
    }

    /// Whether an `optimize` attribute or pragma anywhere in the file names the option.
    pub(super) fn turns_on(&self, option: &str) -> bool {
        let attributes = self.own_attributes().into_iter().filter(|it| it.name == "optimize");
        let pragmas = self.compiled_pragmas.iter().map(|(_, words)| words);
        let pragmas = pragmas.filter(|words| words.get(1).is_some_and(|it| it.is("optimize")));
        let words = pragmas.flatten().map(|word| word.text.to_string());
        attributes.map(|it| it.text).chain(words).any(|text| text.contains(option))
    }

    /// Whether some code may be compiled with other floating-point options than the file.
    pub(super) fn has_local_flags(&self) -> bool {
        let is_setting = |name: &str| {
            ["optimize", "optnone", "float_control", "fp", "FENV_ACCESS"].contains(&name)
        };
        let mut pragmas = self.compiled_pragmas.iter().flat_map(|(_, words)| words.iter().take(2));
        pragmas.any(|word| is_setting(&word.text))
            || self.own_attributes().iter().any(|it| is_setting(it.name))
    }

    /// The contents of the strings that follow an opening parenthesis.
    fn strings(&self, open: usize) -> String {
        let Some([first, rest @ ..]) = self.tokens.get(open..) else { return String::new() };
        let listed =
            rest.iter().take_while(|token| token.kind == TokenKind::String || token.is(","));
        listed.filter(|_| first.is("(")).map(|token| token.text.trim_matches('"')).collect()
    }
}
