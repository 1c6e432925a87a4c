//! A plan as an indented outline, with its sets and functions in isl's notation.

use super::staging::{Staged, Transfer};
use super::{LoopKind, Node, Plan};
use itertools::Itertools;
use std::fmt::{self, Display, Formatter};

impl Display for Plan {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.outline(&self.root, "", out)
    }
}

impl Plan {
    fn outline(&self, node: &Node, indent: &str, out: &mut Formatter<'_>) -> fmt::Result {
        match node {
            Node::Sequence(children) => {
                return children.iter().try_for_each(|child| self.outline(child, indent, out));
            }
            Node::Loop(kind, _) => writeln!(out, "{indent}{kind} loop")?,
            Node::Scope(buffers, _) => {
                for buffer in buffers {
                    let name = &self.scop.array(buffer.array).name;
                    let (extents, layout) = (list(&buffer.extents), list(&buffer.layout));
                    writeln!(out, "{indent}buffer {name}: extents {extents}, layout {layout}")?;
                }
            }
            Node::Promotion(it, _) => {
                let (name, extents) = (&self.scop.array(it.array).name, list(&it.extents));
                let (id, residence, slots) = (it.id, it.residence, &it.slots);
                let copies = [(it.load, " loaded,"), (it.store, " stored,")];
                let copies = copies.iter().filter(|copy| copy.0).map(|copy| copy.1).join("");
                write!(out, "{indent}promotion {id} of {name} to {residence:?}:")?;
                writeln!(out, "{copies} extents {extents}, slots {slots}")?;
            }
            Node::Scratchpad(it, _) => {
                writeln!(out, "{indent}scratchpad of {} bytes in {}", it.bytes, it.section)?;
            }
            Node::Staging(all, _) => {
                for Staged { id, buffer, buffering, .. } in all {
                    let name = &self.scop.array(buffer.array).name;
                    let (extents, layout) = (list(&buffer.extents), list(&buffer.layout));
                    write!(out, "{indent}staged {id} of {name} as {buffering:?}:")?;
                    writeln!(out, " extents {extents}, layout {layout}")?;
                }
            }
            Node::Transfer(Transfer { direction, times, block: None }) => {
                writeln!(out, "{indent}wait for {direction:?}: {times}")?;
            }
            Node::Transfer(Transfer { direction, times, block: Some(it) }) => {
                write!(
                    out,
                    "{indent}{direction:?} for {}: {times}, from {},",
                    it.staged,
                    list(&it.first)
                )?;
                writeln!(out, " to {}", list(&it.last))?;
            }
            Node::Leaf(leaf) => {
                writeln!(
                    out,
                    "{indent}{}: {}",
                    self.scop.statement(leaf.statement).name,
                    leaf.runs
                )?;
                for it in &leaf.promoted {
                    let (access, promotion, slot) = (it.access, it.promotion, &it.slot);
                    writeln!(out, "{indent}  access {access} in promotion {promotion}: {slot}")?;
                }
            }
        }
        let indent = format!("{indent}  ");
        node.children().iter().try_for_each(|child| self.outline(child, &indent, out))
    }
}

impl Display for LoopKind {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            LoopKind::Sequential => write!(out, "sequential"),
            LoopKind::Steps => write!(out, "step"),
            LoopKind::Parallel(_) => write!(out, "parallel"),
            LoopKind::Independent => write!(out, "independent"),
            LoopKind::Gang(ordered) if ordered.is_empty() => write!(out, "gang"),
            LoopKind::Gang(_) => write!(out, "partly ordered gang"),
            LoopKind::Unrolled => write!(out, "unrolled"),
            LoopKind::Lanes(lanes) => write!(out, "{lanes}-lane"),
            LoopKind::Strips { .. } => write!(out, "strip"),
        }
    }
}

fn list(items: &[impl Display]) -> String {
    format!("({})", items.iter().join(", "))
}
