//! Loop structures that suit one kind of kernel, composed of the mechanisms.
//!
//! A recipe has two halves: `find` says whether its shape occurs, and the rest builds the loops.
//! Whether they pay, and which of them take threads, is for the caller to say. A recipe reads no
//! option and reports nothing. What counts as short or long, and the sizes that no option changes,
//! it takes from the target's tuning.

pub mod lines;
pub mod pipeline;
pub mod pixels;
pub mod product;
pub mod stencil;
pub mod steps;
pub mod table;
pub mod transposition;
pub mod wavefront;

use crate::plan::Node;
use crate::target::tuning::SHORT_LOOP;
use crate::transform::{Fallible, Group, Member, Row};
use polyloom_isl::{Aff, Dim, PwAff, Result};

/// Places the loops that a recipe leaves open.
pub type Lower<'l> = &'l dyn Fn(&Group) -> Result<Node>;

/// Whether the loop has a few iterations at most, whatever the sizes.
pub fn is_short(group: &Group, row: &Row) -> Result<bool> {
    let inside = group.members.iter().filter(|member| row.0.contains_key(&member.statement));
    inside.try_all(|member| Ok(short_length(group, member, row)?.is_some()))
}

fn short_length(group: &Group, member: &Member, row: &Row) -> Result<Option<i64>> {
    Ok(group.length(member, row)?.filter(|&length| length <= SHORT_LOOP))
}

/// The functions, if each is affine without conditions or divisions.
fn linear(functions: impl IntoIterator<Item = PwAff>) -> Result<Option<Vec<Aff>>> {
    let mut found = Vec::new();
    for function in functions {
        match &function.pieces()?[..] {
            [(_, only)] if only.dim(Dim::Div)? == 0 => found.push(only.clone()),
            _ => return Ok(None),
        }
    }
    Ok(Some(found))
}
