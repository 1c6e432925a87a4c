//! From a schedule to a plan's loops, one loop or one band at a time.
//!
//! At each loop, the rewrites that suit a particular structure get the first look. Each places some
//! loops and hands what lies inside them back to [`Lowering::lower`].

use super::group::Group;
use super::order::{Order, Row};
use super::{
    blocking, distribute, fuse, inner, interchange, jam, parallel, reduction, sink, stencil, tile,
    transpose,
};
use crate::diag::{Gain, Note, Remark};
use crate::options::Options;
use crate::plan::{LoopKind, Node};
use crate::target::machine::Machine;
use itertools::Itertools;
use polyloom_isl::Result;
use std::cell::{Cell, RefCell};

/// Places a group's outer loops, if it has the structure that the rewrite is for.
type Rewrite = fn(&Lowering, &Group, Around) -> Result<Option<Node>>;

/// The most particular come first.
const REWRITES: &[Rewrite] = &[
    reduction::table::apply,
    blocking::apply,
    stencil::apply,
    reduction::total::apply,
    inner::pivot::rows,
    inner::filter::apply,
    sink::apply,
    transpose::apply,
    tile::apply,
    jam::apply,
];

pub struct Lowering<'a> {
    pub options: &'a Options,
    pub machine: Machine,
    notes: RefCell<Vec<Note>>,
    promotions: Cell<usize>,
}

/// What the loops around a group already do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Around {
    pub threaded: bool,
    pub tiled: bool,
    /// Whether the tiles are those of a register-blocked product.
    pub blocked: bool,
    /// Whether a loop around them passes temporaries a slab at a time.
    pub fused: bool,
    /// Whether one of them has been moved innermost.
    pub sunk: bool,
}

impl<'a> Lowering<'a> {
    pub fn new(options: &'a Options) -> Lowering<'a> {
        Lowering {
            options,
            machine: Machine::of(options.target),
            notes: RefCell::default(),
            promotions: Cell::new(0),
        }
    }

    pub fn lower(&self, group: &Group, around: Around) -> Result<Node> {
        match &group.order {
            Order::Leaf(_) => Ok(group.unchanged()),
            Order::Sequence(children) => match fuse::apply(self, group, around)? {
                Some(fused) => Ok(fused),
                None => {
                    self.each(children.iter().map(|child| group.only(&child.statements())), around)
                }
            },
            Order::Loop(..) => {
                for rewrite in REWRITES {
                    if let Some(node) = rewrite(self, group, around)? {
                        return Ok(node);
                    }
                }
                if let Some(parts) = distribute::parts(group, around.tiled)? {
                    return self.each(parts.iter().map(|part| group.only(part)), around);
                }
                self.next_loop(group, around)
            }
        }
    }

    /// The groups, one after another.
    pub fn each<'g>(
        &self,
        groups: impl Iterator<Item = Group<'g>>,
        around: Around,
    ) -> Result<Node> {
        Ok(Node::sequence(groups.map(|group| self.lower(&group, around)).try_collect()?))
    }

    /// Places the loop of the outermost band that best comes next.
    pub fn next_loop(&self, group: &Group, around: Around) -> Result<Node> {
        let (band, body) = group.band()?;
        let mut rows = interchange::best_order(group, band, &body)?;
        if rows.is_empty() {
            return self.lower(&group.with_order(body), around);
        }
        let mut kind = LoopKind::Sequential;
        if let Some((at, threads)) = parallel::outermost(self, group, &rows, &body, around)? {
            rows[..=at].rotate_right(1);
            kind = LoopKind::Parallel(threads);
        }
        if interchange::innermost(group, &rows, &body)? == Some(0)
            && interchange::changes_innermost(group, &rows)?
        {
            self.note(group, Gain::Interchanged, "loops interchanged for unit stride");
        }
        let nests =
            group.deepest().into_iter().map(|member| group.statement(member).position.first());
        if group.depth() == 0 && !group.edges.is_empty() && nests.dedup().count() > 1 {
            self.note(group, Gain::Fused, "nests that share data share a loop");
        }
        self.place(group, &rows[0], kind, Order::nest(&rows[1..], body), around)
    }

    /// The loop `row`, around the group in the order `inside`.
    pub fn place(
        &self,
        group: &Group,
        row: &Row,
        kind: LoopKind,
        inside: Order,
        mut around: Around,
    ) -> Result<Node> {
        if matches!(kind, LoopKind::Parallel(_)) {
            around.threaded = true;
            self.note_threads(group);
        }
        Ok(self.lower(&group.with_order(inside).enter(row)?, around)?.in_loop(kind))
    }

    /// Records a gain at the group's deepest statement.
    pub fn note(&self, group: &Group, gain: Gain, text: impl Into<String>) {
        let span = group.deepest().first().map(|member| group.statement(member).span);
        self.record(Note {
            gain,
            remark: Remark { span: span.unwrap_or_default(), text: text.into() },
        });
    }

    pub fn note_threads(&self, group: &Group) {
        self.note(group, Gain::Threaded, "iterations run on several threads");
    }

    pub fn record(&self, note: Note) {
        if !self.notes.borrow().contains(&note) {
            self.notes.borrow_mut().push(note);
        }
    }

    pub fn into_notes(self) -> Vec<Note> {
        self.notes.into_inner()
    }

    /// An id that no other stage of the plan has.
    pub fn promotion_id(&self) -> usize {
        self.promotions.replace(self.promotions.get() + 1)
    }
}
