//! What a source may include, judged by its text alone, which is cheaper than preprocessing.

use super::functions::{self, is_loop};
use super::is_pragma;
use crate::front::preprocess::compiler::include_folders;
use crate::front::preprocess::lex::{Token, join};
use crate::front::preprocess::source::{Directive, SourceFile};
use crate::options::Options;
use itertools::Itertools;
use std::collections::HashSet;
use std::path::Path;

/// Whether it may use a function with loops from another file, or includes one inside braces.
pub fn may_include_loops(path: &Path, source: &[u8], options: &Options) -> bool {
    let Some(files) = reached(path, source, options) else { return true };
    let depth = |tokens: &[Token]| tokens.iter().map(Token::nesting).sum::<i32>();
    let (own, others) = (&files[0], &files[1..]);
    let is_inner = |it: &Directive| depth(&own.tokens[..own.pieces[it.piece].tokens.start]) > 0;
    if own.directives.iter().filter(|it| it.is_include()).any(is_inner) {
        return true;
    }
    if !others.iter().any(|file| file.tokens.iter().any(is_loop)) {
        return false;
    }
    let numbered = files.iter().enumerate().rev();
    let tokens = numbered.flat_map(|(at, file)| file.tokens.iter().map(move |it| (it.clone(), at)));
    let macros = files.iter().flat_map(|file| &file.directives).filter(|it| it.name() == "define");
    let found =
        functions::find(&tokens.collect_vec(), &macros.map(Directive::operands).collect_vec());
    // Branches of `#if` may open more brackets than they close.
    files.iter().any(|file| depth(&file.tokens) != 0)
        || found.iter().any(|it| it.home > 0 && it.has_loop && it.is_used)
}

/// Whether another file may bring a region's pragma.
pub fn may_include_marks(path: &Path, source: &[u8], options: &Options) -> bool {
    let has_marks = |file: &SourceFile| file.directives.iter().any(|it| is_pragma(it, "scop"));
    reached(path, source, options).is_none_or(|files| files[1..].iter().any(has_marks))
}

/// The source and then the user's files that it may lead to. Absent if a macro names one.
fn reached(path: &Path, source: &[u8], options: &Options) -> Option<Vec<SourceFile>> {
    let folders = include_folders(options);
    let mut pending = vec![(path.to_owned(), SourceFile::new(source))];
    let (mut seen, mut files) = (HashSet::new(), Vec::new());
    while let Some((path, file)) = pending.pop() {
        for directive in file.directives.iter().filter(|it| it.is_include()) {
            let name = join(directive.operands());
            name.starts_with(['"', '<']).then_some(())?;
            let beside = path.parent().filter(|_| name.starts_with('"'));
            let name = name.trim_matches(['"', '<', '>']);
            let mut places = beside.into_iter().chain(folders.iter().map(|it| &**it));
            let found = places.find_map(|it| Some(it.join(name)).filter(|it| it.is_file()));
            if let Some(found) = found.filter(|it| seen.insert(it.canonicalize().ok())) {
                let header = SourceFile::of_header(&found);
                pending.push((found, header));
            }
        }
        files.push(file);
    }
    Some(files)
}
