//! Lvalues and pointers as paths from a variable, and the reads and writes of them.

use super::{Multiple, ONE, Polynomial};
use crate::diag::Span;
use crate::ir::region::{Region, SymbolId};
use crate::ir::tree::{BinaryOp, ExprId};
use crate::ir::types::{Type, TypeKind};
use crate::model::scop::Step;
use polyloom_isl::{Dim, PwAff, Set};
use std::rc::Rc;

/// An lvalue. A pointer is the lvalue that it points to.
#[derive(Clone)]
pub struct AccessPath {
    pub root: SymbolId,
    pub links: Vec<Link>,
    /// Whether the text reaches it through a variable other than the root.
    pub indirect: bool,
    /// How many of the links that variable holds.
    pub held_links: usize,
    /// Whether the current statement writes that variable, which must then stay in the text.
    pub local: bool,
}

#[derive(Clone)]
pub struct Link {
    pub hop: Hop,
    /// The type of what it leads to.
    pub ty: Type,
    /// Present for an element.
    pub offset: Option<Offset>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Hop {
    Field(Rc<str>),
    /// A member of a union or a bit-field, which may share its bytes with its neighbours.
    SharedField(Rc<str>),
    /// The first bytes of a number, as a number of another type.
    Pun,
    /// A pointer to bytes, as a pointer of the type with this name.
    Cast(Rc<str>),
    /// An element of an array.
    Element,
    /// An element of what a pointer points to.
    Through,
}

/// A path without its subscripts.
pub type Key = (SymbolId, Vec<Hop>);

/// A subscript: `known`, plus what `slack` allows.
#[derive(Clone)]
pub struct Offset {
    pub known: Polynomial,
    pub slack: Slack,
    /// The node that has its value.
    pub node: Option<ExprId>,
    /// Whether it is the 0 that `*` and `->` imply.
    pub implied: bool,
    /// Whether it names a variable that the current statement writes, and so must stay in the text.
    pub local: bool,
    /// Present where a slack that is `Within` a range is all a multiple of one node.
    pub pick: Option<Rc<Pick>>,
    /// Whether it is the place of a pointer that a variable has held, which may leave its row.
    pub is_pointed: bool,
}

/// A node that picks a row or a column within the sizes, as in `stride * mirror(n, k)`.
pub struct Pick {
    /// The node itself, and then those below it.
    pub nodes: Vec<ExprId>,
    pub stride: Multiple,
    /// Its least and its greatest value.
    pub ends: [PwAff; 2],
}

/// What is known of the part of a subscript that data decides.
#[derive(Clone)]
pub enum Slack {
    None,
    /// The least and the greatest value.
    Within(Box<[Polynomial; 2]>),
    Loaded(LoadedIndex),
    Any,
}

/// What a node reads from an array, times a stride.
#[derive(Clone)]
pub struct LoadedIndex {
    pub node: ExprId,
    pub stride: Multiple,
    /// Whether it has so many bits that a multiple of it may overflow.
    pub is_wide: bool,
    /// Present where the read only starts a segment, and the index is anywhere in that.
    pub segment: Option<Rc<Segment>>,
    /// Present where the read only ends a ragged loop, and the index is anywhere from 0 to there.
    pub count: Option<Count>,
}

/// How a read bounds the counter of a loop.
#[derive(Clone, Copy)]
pub struct Count {
    /// The greatest index, less the value that is read.
    pub excess: i64,
    /// Whether the counter is compared as a signed integer.
    pub is_signed: bool,
}

/// The iterations of a loop whose counter goes from one read up to, but not including, another.
pub struct Segment {
    /// The second read.
    pub end: ExprId,
    /// Whether the counter is compared as a signed integer.
    pub is_signed: bool,
    /// Where the loop is reached, whatever the data.
    pub domain: Set,
    /// The nodes that every iteration evaluates.
    pub certain: Vec<ExprId>,
}

/// One read or write of an lvalue.
#[derive(Clone)]
pub struct MemoryRef {
    /// Absent inside a helper.
    pub node: Option<ExprId>,
    pub span: Span,
    pub path: AccessPath,
    pub reads: bool,
    pub writes: bool,
    pub conditional: bool,
    /// Whether data may keep the statement from following the pointers on its path at all.
    pub doubtful: bool,
    /// Present if all that data decides of this is how often the ragged loop runs which that read ends.
    pub in_ragged_loop: Option<ExprId>,
    /// The control flow around it within its statement, outermost first, but for affine conditions.
    pub enclosures: Vec<Enclosure>,
    /// Where it may happen. The loops inside the statement add coordinates, here and in the path.
    pub domain: Set,
    /// The part of another reference's address that it stands in. It vanishes if that is rewritten.
    pub inside: Option<Part>,
    /// For a variable: whether it reads a value from before the statement.
    pub exposed: bool,
    /// For a variable: whether that value may be one that a loop of the model gave it.
    pub maybe_iterator: bool,
    /// Whether what it reads is taken to be fixed from the entry to the region on.
    pub is_parameter: bool,
}

/// A part of a statement, with a number that tells it from the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Enclosure {
    /// The body of a loop that adds a coordinate, and whether that counts down.
    Counted(usize, bool),
    /// Code that data may skip or repeat.
    Steered(usize),
}

#[derive(Clone, Copy)]
pub struct Part {
    pub lvalue: ExprId,
    /// Absent for the pointer that the address starts from.
    pub subscript: Option<ExprId>,
    /// What stands in it.
    pub node: ExprId,
}

impl Hop {
    /// Whether other hops from the same object may lead to the same bytes.
    pub fn shares_bytes(&self) -> bool {
        matches!(self, Hop::SharedField(_) | Hop::Pun)
    }

    /// The step of an lvalue that stands for it, unless it picks an element.
    pub fn step(&self) -> Option<Step> {
        match self {
            Hop::Cast(name) => Some(Step::Cast(name.clone())),
            _ => self.field().cloned().map(Step::Field),
        }
    }

    pub fn field(&self) -> Option<&Rc<str>> {
        if let Hop::Field(name) | Hop::SharedField(name) = self { Some(name) } else { None }
    }
}

impl AccessPath {
    pub fn variable(root: SymbolId) -> AccessPath {
        AccessPath { root, links: Vec::new(), indirect: false, held_links: 0, local: false }
    }

    pub fn as_variable(&self) -> Option<SymbolId> {
        self.links.is_empty().then_some(self.root)
    }

    pub fn ty<'a>(&'a self, region: &'a Region) -> &'a Type {
        self.links.last().map_or(&region.symbol(self.root).ty, |link| &link.ty)
    }

    pub fn key(&self) -> Key {
        (self.root, self.links.iter().map(|link| link.hop.clone()).collect())
    }

    /// The key of the smallest object around the lvalue that shares no bytes with its neighbours.
    pub fn own_key(&self) -> Key {
        let ((root, mut hops), from) = (self.key(), self.pointer_links());
        let shared = hops[from..].iter().position(Hop::shares_bytes);
        hops.truncate(shared.map_or(hops.len(), |at| from + at));
        (root, hops)
    }

    /// How many links there are up to and including the last that follows a pointer.
    pub fn pointer_links(&self) -> usize {
        self.links.iter().rposition(|link| link.hop == Hop::Through).map_or(0, |at| at + 1)
    }

    pub fn offsets(&self) -> impl DoubleEndedIterator<Item = &Offset> {
        self.links.iter().flat_map(|link| &link.offset)
    }

    pub fn offsets_mut(&mut self) -> impl Iterator<Item = &mut Offset> {
        self.links.iter_mut().flat_map(|link| &mut link.offset)
    }

    /// The link that picks an element of a flexible array member, which lies beyond its struct.
    pub fn flexible_member(&self) -> Option<usize> {
        let from = Some(self.pointer_links()).filter(|&links| links > 0)?;
        let is_open = |link: &Link| matches!(link.ty.kind, TypeKind::Array(_, None));
        let field = self.links[from..].iter().position(|it| it.offset.is_none() && is_open(it))?;
        Some(from + field + 1).filter(|&at| at < self.links.len())
    }

    /// In `a[start + j]`, where data decides `start` and `j` is the last of `depth` iterators, the
    /// text runs along a row. The other iterators then seem to change it.
    pub fn changes_row(&self, depth: usize) -> Vec<bool> {
        let offset = self.offsets().next_back().filter(|it| it.exact().is_none() && depth > 0);
        let runs_along = offset
            .is_some_and(|it| it.known.affine.involves_dims(Dim::In, depth - 1, 1) == Ok(true));
        if runs_along { vec![true; depth - 1] } else { Vec::new() }
    }

    pub fn follows_same_pointers(&self, other: &AccessPath) -> bool {
        let links = self.pointer_links();
        let mut pairs = self.links.iter().zip(&other.links).take(links.saturating_sub(1));
        (self.root, links) == (other.root, other.pointer_links())
            && pairs.all(|(a, b)| a.hop == b.hop && a.is_level_with(b))
    }

    /// How many elements this pointer is beyond another, if both lead into one row.
    pub fn beyond(&self, other: &AccessPath) -> Option<Polynomial> {
        (self.key() == other.key()).then_some(())?;
        let mut pairs = self.links.iter().zip(&other.links);
        let gap = pairs.next_back().and_then(|(own, other)| own.beyond(other))?;
        pairs.all(|(own, other)| own.is_level_with(other)).then_some(gap)
    }

    pub fn at_depth(mut self, depth: usize) -> AccessPath {
        self.offsets_mut().for_each(|offset| offset.known = offset.known.at_depth(depth));
        self
    }

    /// This pointer as a variable holds it, away from the nodes that computed it.
    pub fn held(mut self) -> AccessPath {
        self.offsets_mut()
            .for_each(|offset| (offset.node, offset.local, offset.pick) = (None, false, None));
        let last = self.links.last_mut().and_then(|link| link.offset.as_mut());
        last.into_iter().for_each(|offset| offset.is_pointed = true);
        AccessPath { indirect: true, held_links: self.links.len(), local: false, ..self }
    }

    /// This pointer after it has moved by some unknown number of elements.
    pub fn anywhere(mut self) -> Option<AccessPath> {
        let offset = self.links.last_mut()?.offset.as_mut()?;
        (offset.slack, offset.implied) = (Slack::Any, false);
        Some(self.held())
    }

    pub fn moved(mut self, by: Offset) -> Option<AccessPath> {
        let moving = match &mut self.links[..] {
            [.., element, pun] if pun.hop == Hop::Pun && pun.ty.bytes() == element.ty.bytes() => {
                Some(element)
            }
            all => all.last_mut(),
        };
        match moving.and_then(|link| link.offset.as_mut()) {
            Some(offset) => *offset = offset.combined(BinaryOp::Add, by),
            None => by.exact()?.as_constant().filter(|&by| by == 0).map(drop)?,
        }
        Some(self)
    }
}

impl Link {
    fn beyond(&self, other: &Link) -> Option<Polynomial> {
        let [own, other] = [self, other].map(|link| link.offset.as_ref()?.exact());
        Some(own?.sub(other?).map(PwAff::coalesce))
    }

    /// Whether the two, which have one hop, lead to the same field or element.
    fn is_level_with(&self, other: &Link) -> bool {
        self.offset.is_none() || self.beyond(other).and_then(|gap| gap.as_constant()) == Some(0)
    }
}

impl From<Polynomial> for Offset {
    fn from(known: Polynomial) -> Offset {
        let (node, implied, local, pick, is_pointed) = Default::default();
        Offset { known, slack: Slack::None, node, implied, local, pick, is_pointed }
    }
}

impl Offset {
    pub fn exact(&self) -> Option<&Polynomial> {
        matches!(self.slack, Slack::None).then_some(&self.known)
    }

    /// The read that supplies the part which depends on data.
    pub fn index(&self) -> Option<&LoadedIndex> {
        if let Slack::Loaded(index) = &self.slack { Some(index) } else { None }
    }

    /// The read and the constant, if it is their plain sum.
    pub fn as_shifted_index(&self) -> Option<(&LoadedIndex, i64)> {
        self.index().filter(|index| index.stride == ONE).zip(self.known.as_constant())
    }

    /// This one, with `other` added or subtracted.
    pub fn combined(&self, operator: BinaryOp, other: Offset) -> Offset {
        let other = if operator == BinaryOp::Sub { other.negated() } else { other };
        let pick = [(self, &other), (&other, self)].into_iter().find_map(|(own, rest)| {
            own.pick.clone().filter(|_| rest.exact().is_some() && !rest.local)
        });
        let slack = match (self.slack.clone(), other.slack) {
            (Slack::None, slack) | (slack, Slack::None) => slack,
            (Slack::Within(a), Slack::Within(b)) => {
                Slack::Within([0, 1].map(|end| a[end].add(&b[end])).into())
            }
            _ => Slack::Any,
        };
        let from_zero = self.exact().and_then(Polynomial::as_constant) == Some(0);
        Offset {
            known: self.known.add(&other.known),
            slack,
            node: other.node.filter(|_| from_zero),
            implied: false,
            local: self.local || other.local,
            pick,
            is_pointed: self.is_pointed,
        }
    }

    fn negated(self) -> Offset {
        let slack = match self.slack {
            Slack::Within(ends) => Slack::Within([1, 0].map(|end| ends[end].scale(-1)).into()),
            Slack::None => Slack::None,
            Slack::Loaded(_) | Slack::Any => Slack::Any,
        };
        Offset { known: self.known.scale(-1), slack, node: None, pick: None, ..self }
    }
}

impl MemoryRef {
    /// A plain read.
    pub fn new(path: AccessPath, span: Span, domain: Set) -> MemoryRef {
        MemoryRef {
            node: None,
            span,
            path,
            reads: true,
            writes: false,
            conditional: false,
            doubtful: false,
            in_ragged_loop: None,
            enclosures: Vec::new(),
            domain,
            inside: None,
            exposed: false,
            maybe_iterator: false,
            is_parameter: false,
        }
    }
}
