//! Telling the compiler that a loop's iterations are independent.
//!
//! The compiler takes that to hold for all memory that the loop touches, also in the functions that
//! it inlines. A local object that stays in memory has one place for all the lanes of a vector.

use super::interleaving::{self, Misled};
use crate::codegen::actions::{Item, ItemKind, Job};
use crate::ir::region::{Region, Storage};
use crate::ir::syntax::Symbols;
use crate::ir::tree::{self, Callee, Expr, ExprKind, UnaryOp};
use crate::loops::RuntimeName;
use crate::model::scop::Scop;
use crate::model::writes::Writes;
use polyloom_isl::Result;
use std::collections::BTreeSet;

/// The annotation for the independent loop at `depth` around `body`, where it is safe.
pub fn independent(
    scop: &Scop,
    body: &Item,
    depth: usize,
    step: i64,
) -> Result<Option<RuntimeName>> {
    let statements = body.actions().into_iter().filter_map(|action| match &action.job {
        Job::Run(run) | Job::Fill { run, .. } => Some(&run.body.code),
        Job::Copy { .. } | Job::Transfer(..) => None,
    });
    if declares_array(body) || has_local_in_memory(&scop.region, statements.collect()) {
        return Ok(None);
    }
    Ok(match interleaving::misled(scop, body, depth, step)? {
        Misled::None if interleaving::scatters(scop, body, depth, step)? => {
            Some("PL_INDEPENDENT_WITH_GAPS")
        }
        Misled::None => Some("PL_INDEPENDENT"),
        Misled::Clang => Some("PL_IVDEP"),
        Misled::All => None,
    })
}

fn declares_array(item: &Item) -> bool {
    let own = match item.kind {
        ItemKind::Scope(buffers) => buffers.iter().any(|buffer| !buffer.extents.is_empty()),
        ItemKind::Promotion(promotion, _) => !promotion.extents.is_empty(),
        _ => false,
    };
    own || item.children.iter().any(declares_array)
}

/// Whether the statements, or the helpers that they call, use the address of a variable of their own.
fn has_local_in_memory<'r>(region: &'r Region, mut pending: Vec<&'r tree::Stmt>) -> bool {
    let declared: Symbols = Writes::of(pending.iter().copied()).declared;
    let is_local = |object: &Expr| {
        whole(object).variable().is_some_and(|id| {
            declared.contains(&id) || region.symbol(id).storage == Storage::Helper
        })
    };
    let (mut called, mut found) = (BTreeSet::new(), false);
    while let Some(statement) = pending.pop() {
        statement.walk(&mut |node| match &node.kind {
            ExprKind::Call(Callee::Helper(id), _) if called.insert(*id) => {
                pending.extend(&region.helpers[id.0].body);
            }
            ExprKind::Unary(UnaryOp::Address, object) => found |= is_local(object),
            _ => found |= node.ty.is_array() && is_local(node),
        });
    }
    found
}

/// The struct that `object` is a member of, or else itself.
fn whole(object: &Expr) -> &Expr {
    match &object.kind {
        ExprKind::Member { base, arrow: false, .. } => whole(base),
        _ => object,
    }
}
