//! The regions and plans that a build's dialect of C rules out.

use crate::diag::{Refusal, Span};
use crate::ir::region::Region;
use crate::ir::types::{Float, TypeKind};
use crate::select::stop::Stop;
use crate::target::prelude::Prelude;
use crate::target::splice::Rewrite;

/// With excess precision, the bits of a result depend on when the compiler stores it.
pub fn require_exact_types(region: &Region) -> Result<(), Stop> {
    let mut widened = None;
    for stmt in region.body.iter().filter(|_| region.dialect.excess_precision) {
        stmt.walk(&mut |node| match node.ty.kind {
            TypeKind::Float(float) | TypeKind::Complex(float) if float != Float::Extended => {
                widened.get_or_insert(node.span);
            }
            _ => {}
        });
    }
    widened.map_or(Ok(()), |span| {
        let reason = "this build computes with more precision than the type has";
        Err(Stop::Refused(Refusal::new(span, reason, "on x86, build with -msse2 -mfpmath=sse")))
    })
}

pub fn require_heap(rewrite: &Rewrite, prelude: &Prelude) -> Result<(), Stop> {
    if !(rewrite.region.dialect.lacks_malloc && rewrite.calls_malloc(prelude)) {
        return Ok(());
    }
    let start = rewrite.region.span.start;
    Err(Stop::Refused(Refusal::new(
        Span { start, end: start },
        "the plan needs `malloc`, and the build is freestanding",
        "if the program has `malloc` and `free`, declare them in this file",
    )))
}
