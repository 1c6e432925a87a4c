//! Telling the compiler that a loop's iterations are independent.
//!
//! The compiler takes that to hold for all memory that the loop touches, also in the functions that
//! it inlines. A local object that stays in memory has one place for all the lanes of a vector.

use super::actions::{Item, Job};
use super::c::Stmt;
use super::interleaving::{self, Misled};
use super::printer::Printer;
use crate::ir::region::{Region, Storage};
use crate::ir::tree::{self, Callee, Expr, ExprKind, UnaryOp};
use crate::model::syntax::{self, Symbols};
use crate::model::writes::Writes;
use crate::target::prelude::Definition;
use polyloom_isl::Result;
use std::collections::BTreeSet;

static IVDEP: Definition = Definition {
    name: "PL_IVDEP",
    needs: &[],
    text: r#"#if !defined __clang__ && defined __GNUC__ && __GNUC__ >= 5
#define PL_IVDEP _Pragma("GCC ivdep")
#else
#define PL_IVDEP
#endif"#,
};

static INDEPENDENT: Definition = Definition {
    name: "PL_INDEPENDENT",
    needs: &[&IVDEP],
    text: r#"/* Older versions of clang take this to allow loads that a test guards. */
#if defined __clang__ && __clang_major__ >= 14
#pragma clang diagnostic ignored "-Wpass-failed"
#define PL_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define PL_INDEPENDENT PL_IVDEP
#endif"#,
};

/// The annotation for the independent loop at `depth` around `body`, where it is safe.
pub fn independent(
    printer: &Printer,
    body: &Item,
    depth: usize,
    step: i64,
) -> Result<Option<Stmt>> {
    let statements = body.actions().into_iter().filter_map(|action| match &action.job {
        Job::Run(run) | Job::Fill { run, .. } => Some(&run.body.code),
        Job::Copy { .. } => None,
    });
    if declares_array(body) || has_local_in_memory(&printer.scop.region, statements.collect()) {
        return Ok(None);
    }
    let annotation = match interleaving::misled(printer.scop, body, depth, step)? {
        Misled::None => &INDEPENDENT,
        Misled::Clang => &IVDEP,
        Misled::All => return Ok(None),
    };
    Ok(Some(Stmt::Directive(printer.require(annotation))))
}

fn declares_array(item: &Item) -> bool {
    let own = match item {
        Item::Scope(buffers, _) => buffers.iter().any(|buffer| !buffer.extents.is_empty()),
        Item::Promotion { promotion, .. } => !promotion.extents.is_empty(),
        _ => false,
    };
    own || item.children().iter().any(declares_array)
}

/// Whether the statements, or the helpers that they call, use the address of a variable of their own.
fn has_local_in_memory<'r>(region: &'r Region, mut pending: Vec<&'r tree::Stmt>) -> bool {
    let declared: Symbols = Writes::of(pending.iter().copied()).declared;
    let is_local = |object: &Expr| {
        syntax::as_variable(whole(object)).is_some_and(|id| {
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
            _ => found |= syntax::is_array(&node.ty) && is_local(node),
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
