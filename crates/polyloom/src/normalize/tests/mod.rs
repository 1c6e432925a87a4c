//! The front end from C text to regions, with the system's compiler.

mod effects;
mod facts;
mod passes;
mod search;
mod trees;

use super::Unread;
use crate::front::Unit;
use crate::ir::region::{Region, Symbol};
use crate::options::Options;
use std::path::Path;

fn read_with(source: &str, flags: &[&str]) -> Unit {
    let options = Options { flags: flags.iter().map(Into::into).collect(), ..Options::default() };
    Unit::read(Path::new("made up/input.c"), source.as_bytes(), &options).unwrap()
}

/// `[[` and `]]` on their own stand for the pragmas that mark a region.
fn read(source: &str) -> Unit {
    read_with(&marked(source), &[])
}

fn marked(source: &str) -> String {
    source.replace("[[", "\n#pragma scop\n").replace(" ]]", "\n#pragma endscop\n")
}

fn region(source: &str) -> Region {
    read(source).regions().remove(0).unwrap()
}

fn unread(source: &str) -> Unread {
    read(source).regions().remove(0).unwrap_err()
}

fn symbol<'a>(region: &'a Region, name: &str) -> &'a Symbol {
    region.symbols.iter().find(|symbol| symbol.name == name).unwrap()
}
