//! The reads and writes that the walk meets.

use super::places::Place;
use crate::diag::Span;
use crate::ir::tree::ExprId;
use polyloom_isl::Set;

/// One read or write of a place.
#[derive(Clone)]
pub struct Touch {
    /// Absent inside a helper.
    pub node: Option<ExprId>,
    pub span: Span,
    pub place: Place,
    pub reads: bool,
    pub writes: bool,
    pub conditional: bool,
    /// Whether data may keep the statement from following the pointers on its path at all.
    pub doubtful: bool,
    /// Where it may happen. The loops inside the statement add coordinates, here and in the place.
    pub domain: Set,
    /// The part of another touch's address that it stands in. It vanishes if that is rewritten.
    pub inside: Option<Part>,
    /// For a variable: whether it reads a value from before the statement.
    pub exposed: bool,
    /// For a variable: whether that value may be one that a loop of the model gave it.
    pub maybe_iterator: bool,
    /// Whether what it reads is taken to be fixed from the entry to the region on.
    pub is_parameter: bool,
}

#[derive(Clone, Copy)]
pub struct Part {
    pub lvalue: ExprId,
    /// Absent for the pointer that the address starts from.
    pub subscript: Option<ExprId>,
}

impl Touch {
    pub fn new(place: Place, span: Span, domain: Set) -> Touch {
        Touch {
            node: None,
            span,
            place,
            reads: true,
            writes: false,
            conditional: false,
            doubtful: false,
            domain,
            inside: None,
            exposed: false,
            maybe_iterator: false,
            is_parameter: false,
        }
    }
}

/// Of the touches under a condition on data, the first `on_one_side` on one side of it, doubts
/// those whose pointers the other side does not follow too.
pub fn doubt_unmatched(touches: &mut [Touch], on_one_side: usize) {
    let (yes, no) = touches.split_at(on_one_side);
    let matched = |touch: &Touch, others: &[Touch]| {
        let is_twin = |other: &Touch| {
            !other.doubtful
                && touch.place.follows_same_pointers(&other.place)
                && touch.domain.is_subset(&other.domain) == Ok(true)
        };
        touch.place.pointer_links() > 1 && others.iter().any(is_twin)
    };
    let sides = [(yes, no), (no, yes)].into_iter();
    let sure: Vec<bool> =
        sides.flat_map(|(own, other)| own.iter().map(move |touch| matched(touch, other))).collect();
    touches.iter_mut().zip(sure).for_each(|(touch, sure)| touch.doubtful |= !sure);
}
