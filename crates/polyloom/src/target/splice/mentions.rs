//! Keeps compilers from calling unused what only the original loops named.

use super::Rewrite;
use super::temporaries;
use crate::front::Unit;
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{Callee, ExprKind};
use crate::loops::words;
use itertools::Itertools;
use std::collections::HashSet;

/// Lines that name the variables, helpers and types which the new code may no longer read.
pub fn statements(unit: &Unit, rewrite: &Rewrite) -> Vec<String> {
    let region = &rewrite.region;
    let named: HashSet<&str> = rewrite.lines.iter().flat_map(|line| names_in(line)).collect();
    let mut names: Vec<&str> = Vec::new();
    for shrinking in temporaries::shrunk(rewrite).arrays.iter().filter(|_| !rewrite.fallback) {
        names.extend(
            shrinking.variables.iter().map(String::as_str).filter(|it| !named.contains(it)),
        );
    }
    let outer =
        |id: SymbolId| Some(region.symbol(id)).filter(|symbol| symbol.storage != Storage::Region);
    for statement in region.body.iter().filter(|_| !rewrite.fallback) {
        statement.walk(&mut |expr| match &expr.kind {
            ExprKind::Variable(id) => {
                names.extend(outer(*id).map(|s| &*s.name).filter(|name| !named.contains(name)));
            }
            // The new code may declare its own variable of this name.
            ExprKind::Assign(_, target, _) | ExprKind::Step { target, .. } => {
                if let ExprKind::Variable(id) = target.kind {
                    names.extend(outer(id).filter(|s| !s.live_after).map(|s| &*s.name));
                }
            }
            ExprKind::Call(Callee::Helper(id), _) => {
                names.extend(Some(&*region.helpers[id.0].name).filter(|n| !named.contains(n)));
            }
            _ => {}
        });
    }
    let shadowed = region.shadowed.iter().filter(|_| !rewrite.fallback);
    names.extend(shadowed.filter_map(|&id| outer(id)).map(|s| &*s.name));
    let unnamed =
        region.unnamed.iter().map(String::as_str).chain(unit.unevaluated_names(region.span));
    names.extend(unnamed.filter(|name| !rewrite.fallback && !named.contains(name)));
    let typedefs = unit.local_typedefs(region.span).into_iter();
    let typedefs = typedefs.filter(|name| !rewrite.fallback && !named.contains(name));
    // A block that stands for an elided allocation has a made-up name, which nothing declares.
    let declared = names.into_iter().unique().filter(|name| unit.is_taken(name));
    let values = declared.map(|name| format!("(void){name};"));
    let mentions = values.chain(typedefs.map(|name| format!("(void)({name} *)0;"))).collect_vec();
    mentions.chunks(6).map(|line| line.join(" ")).collect()
}

/// The words of a line, but for the fields that it selects.
fn names_in(line: &str) -> impl Iterator<Item = &str> {
    let parts = line.split("->").enumerate().flat_map(|(arrows, part)| {
        part.split('.').enumerate().map(move |(dots, part)| (arrows + dots > 0, part))
    });
    parts.flat_map(|(is_selected, part)| words(part).skip(usize::from(is_selected)))
}
