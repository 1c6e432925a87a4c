//! The user's temporaries that a plan does not touch.
//!
//! Untouched pages cost no memory, so their declarations and allocations normally stay as written.
//! Where the user asks for the least memory, they shrink. The original loops need them whole, so if
//! those may still run, the new code goes first and the sizes depend on whether it ran:
//!
//! ```c
//! int optimized_ = 1;
//! if (apart) { /* the new loops */ } else optimized_ = 0;
//! float *rows = malloc(optimized_ ? sizeof *rows : n * n * sizeof *rows);
//! if (!optimized_ && !rows) return -1;
//! if (!optimized_) { /* the original loops */ }
//! ```

use super::Rewrite;
use crate::diag::Span;

use crate::ir::region::{BuildTest, Shrinking, SymbolId};
use crate::loops::words;
use itertools::Itertools;
use std::collections::HashSet;

/// The temporaries that give up their storage.
#[derive(Default)]
pub struct Shrunk<'a> {
    pub arrays: Vec<&'a Shrinking>,
    /// Where the new code goes, if it must run before their allocations.
    pub early: Option<usize>,
    /// The tests for their failure, which come too late once it has run.
    pub tests: Vec<Span>,
}

pub fn shrunk(rewrite: &Rewrite) -> Shrunk<'_> {
    let arrays = rewrite.replaced.iter().filter_map(|&id| shrinking(rewrite, id)).collect_vec();
    let mut checks = rewrite.region.build_checks.iter();
    // A build with other macros can have the original loops only if the sizes depend on the path.
    let has_other_builds = checks.any(|check| matches!(check.test, BuildTest::Preprocessor(_)));
    match by_path(rewrite) {
        // A frame has original loops of its own, for when an allocation fails.
        chosen if rewrite.fallback || rewrite.region.frame.is_some() => chosen.unwrap_or_default(),
        Some(chosen) if has_other_builds && chosen.arrays.len() == arrays.len() => chosen,
        _ => Shrunk { arrays, ..Shrunk::default() },
    }
}

fn shrinking(rewrite: &Rewrite, id: SymbolId) -> Option<&Shrinking> {
    let shrinking = rewrite.region.symbol(id).temporary.as_ref()?.shrinking.as_ref()?;
    (rewrite.may_shrink && rewrite.replaced.contains(&id)).then_some(shrinking)
}

/// Those that can be allocated after the new code has run.
fn by_path(rewrite: &Rewrite) -> Option<Shrunk<'_>> {
    let region = &rewrite.region;
    rewrite.may_shrink.then_some(())?;
    let named: HashSet<&str> = rewrite.lines.iter().flat_map(|line| words(line)).collect();
    let can_wait = |&id: &SymbolId| {
        shrinking(rewrite, id).is_some_and(|it| !it.is_constant)
            && !named.contains(&*region.symbol(id).name)
    };
    let later = region.preamble.iter().take_while(|statement| {
        statement.arrays.iter().all(can_wait)
            && !statement.scalars.iter().any(|name| named.contains(&**name))
    });
    let later = later.filter(|statement| !statement.arrays.is_empty()).collect_vec();
    let start = later.last()?.start;
    let arrays = later.iter().flat_map(|statement| &statement.arrays).unique();
    let arrays = arrays.filter_map(|&id| shrinking(rewrite, id)).collect_vec();
    // A test for a failed allocation must not come after the loops while the allocation does not.
    let are_later = arrays.iter().flat_map(|it| &it.sizes).all(|size| size.start >= start);
    let tests = later.iter().filter_map(|statement| statement.test).collect();
    are_later.then_some(Shrunk { arrays, early: Some(start), tests })
}
