//! What is done about memory that may overlap: a test, C's rule on types, or a fixed order.
//!
//! The model takes different arrays to be disjoint wherever one of them is written. For each pair of
//! base objects that C does not keep apart, the ranges that the region touches are compared at run
//! time. Where data decides a range, the types may still rule out an overlap. Failing that, the
//! statement is made to touch all of the other array, or the region is refused.

mod base_objects;
mod footprints;
mod index_inspector;
mod loads;

pub use base_objects::Modelled;
pub use loads::check_loads;

use super::scop::assumptions::{Assumption, Footprint, Origin, Term, Test};
use super::scop::neighbours::side_by_side;
use super::scop::{Access, ArrayId, Fields, Scop, Statement, StatementId, Stride, Subscript};
use super::symbolic::{Context, Slack, sets};
use super::{Failure, Result};
use crate::diag::{RESTRICT_ADVICE, Refusal};
use crate::ir::obstacles::{self, Obstacle};
use crate::ir::region::Region;
use crate::ir::syntax;
use base_objects::{BaseObject, base_objects};
use footprints::{Extents, Signs, Unknown};
use index_inspector::Inspector;
use itertools::Itertools;
use polyloom_isl::Dim;

/// An access of unknown range that may meet an access to another array.
struct Hazard {
    statement: StatementId,
    /// Its own array and the other, each with whether the access writes.
    sides: [(ArrayId, bool); 2],
    /// What to say if the order cannot make up for it.
    refusal: Refusal,
}

/// Makes the model right for all the ways in which these references may overlap. Says whether,
/// where a test fails, a store may change a size that the model takes from memory.
pub fn settle(cx: &mut Context, scop: &mut Scop, references: &[Modelled]) -> Result<bool> {
    let (objects, inspector) =
        (base_objects(cx.region(), references)?, Inspector::new(scop, references));
    let (mut footprints, mut names, mut hazards) = (Vec::new(), Vec::new(), Vec::new());
    let mut signs = Signs::default();
    for object in &objects {
        let whole = &object.footprint;
        let rivals = objects.iter().filter(|other| whole.may_clash(&other.footprint)).collect_vec();
        if rivals.is_empty() && !object.has_written_rows() {
            continue;
        }
        let mut slacks = object.uses.iter().filter_map(|used| Some(&used.offset()?.slack));
        if !object.is_whole && slacks.any(|slack| matches!(slack, Slack::Any | Slack::Within(_))) {
            cx.miss_ranges();
        }
        let extents = (!object.is_whole).then(|| Extents::of(cx, object, references, &inspector));
        let tested = match extents {
            None => vec![whole.clone()],
            Some(Ok(extents)) => {
                extents.footprints(cx, whole, &mut signs, &mut scop.assumptions)?
            }
            Some(Err(unknown)) => {
                let needs_test = untestable(scop, object, &rivals, unknown, &mut hazards)?;
                needs_test.then(|| start_of(whole)).into_iter().try_collect()?
            }
        };
        let rows = if object.in_table() { "the rows of " } else { "" };
        names.extend((!tested.is_empty()).then(|| format!("{rows}`{}`", object.name)));
        footprints.extend(tested);
    }
    keep_order(scop, &hazards, &footprints)?;
    scop.assumptions.extend(before_scans(&objects, &footprints));
    let clashes =
        |a: &Footprint| (a.written && a.has_rows()) || footprints.iter().any(|b| a.may_clash(b));
    if footprints.iter().any(clashes) {
        let names = names.into_iter().unique().join(", ");
        let text = format!("what is written does not overlap anything else among {names}");
        scop.assumptions.push(Assumption { test: Test::Disjoint(footprints), text });
    }
    Ok(objects.iter().cartesian_product(&objects).any(|(a, b)| a.may_change_size_in(b)))
}

/// A scan of rows or indices may run as far as a size in memory says. So the stores that could
/// change such a size are ruled out first, where that takes no scan.
fn before_scans(objects: &[BaseObject], footprints: &[Footprint]) -> Option<Assumption> {
    let is_scanned = |it: &Footprint| it.has_rows() || it.indices.is_some();
    footprints.iter().any(is_scanned).then_some(())?;
    let may_change =
        |a: &Footprint, b: &Footprint| objects[a.object].may_change_size_in(&objects[b.object]);
    let plain = footprints.iter().filter(|it| !is_scanned(it));
    let is_involved = |a: &&Footprint| plain.clone().any(|b| may_change(a, b) || may_change(b, a));
    let tested = plain.clone().filter(is_involved).cloned().collect_vec();
    let text = "no size in memory is overwritten".into();
    (!tested.is_empty()).then_some(Assumption { test: Test::Disjoint(tested), text })
}

/// Deals with each rival of a base object that has no footprint, and says whether one is a variable
/// that the pointer must be tested against.
fn untestable(
    scop: &mut Scop,
    object: &BaseObject,
    rivals: &[&BaseObject],
    unknown: Unknown,
    hazards: &mut Vec<Hazard>,
) -> Result<bool> {
    if object.has_written_rows() {
        return Err(Failure::Refused(refusal(&scop.region, object, "one another", unknown)));
    }
    let first = &object.uses[0];
    let is_plain = object.footprint.origin != Origin::Variable
        && first.links == 0
        && syntax::is_pointer(&scop.region.symbol(first.reference.path.root).ty);
    let (mut typed, mut needs_test) = (Vec::new(), false);
    for rival in rivals {
        let pairs = object.uses.iter().cartesian_product(&rival.uses);
        let pairs = pairs.filter(|(own, other)| own.writes || other.writes);
        let mut open = pairs.filter(|(own, other)| !own.differs_in_type(other)).peekable();
        let name = format!("`{}`", rival.name);
        if open.peek().is_none() {
            typed.push(name);
        } else if is_plain && rival.is_whole {
            needs_test = true;
        } else {
            let refusal = refusal(&scop.region, object, &name, unknown);
            let found = open.map(|(own, other)| {
                let ((statement, array), (_, rival)) = own.access.zip(other.access)?;
                let sides = [(array, own.writes), (rival, other.writes)];
                Some(Hazard { statement, sides, refusal: refusal.clone() })
            });
            // Unmarked code is better off cut into regions around the statement.
            let found = scop.region.marked.then(|| found.collect::<Option<Vec<_>>>());
            hazards.extend(found.flatten().ok_or(Failure::Refused(refusal))?);
        }
    }
    if !typed.is_empty() {
        let (name, others) = (&object.name, typed.join(", "));
        let text = format!("`{name}` does not overlap {others}, as C requires of their types");
        scop.assumptions.push(Assumption { test: Test::Language, text });
    }
    Ok(needs_test)
}

fn refusal(region: &Region, object: &BaseObject, other: &str, unknown: Unknown) -> Refusal {
    let name = &object.name;
    match unknown {
        Unknown::Elements(span) => {
            let why = obstacles::in_access(region, span);
            let reason = match why.is_data() {
                true => format!(
                    "data decides which elements of `{name}` are touched, so they may overlap {other}"
                ),
                false => format!(
                    "`{name}` may overlap {other}, and its subscript has no range to test, since {why}"
                ),
            };
            let help = match why {
                // Elements that only a guarded struct leads to would be the next obstacle.
                Obstacle::GuardedSize(size) => match object.guarded_base() {
                    Some(base) => format!("copy {size} and `{base}` to variables before the loops"),
                    None => format!("copy {size} to a variable before the loops"),
                },
                _ => RESTRICT_ADVICE.into(),
            };
            Refusal::new(span, reason, help)
        }
        Unknown::Rows(span) => {
            let reason = format!(
                "it is not certain which rows of `{name}` are touched, so they may overlap {other}"
            );
            let help =
                "touch the row outside the condition too, or use one block for the whole array";
            Refusal::new(span, reason, help)
        }
        Unknown::Pointer(span) => {
            let reason = format!(
                "`{name}` may not be readable before the loops, so it cannot be tested against {other}"
            );
            Refusal::new(span, reason, "copy the pointer to a variable before the loops")
        }
    }
}

/// A pointer stays within one variable, so where it starts shows whether it leads into that one.
fn start_of(whole: &Footprint) -> Result<Footprint> {
    // It may start one past the end.
    let around =
        sets::tuple(1)?.universe().lower_bound(Dim::Set, 0, -1).upper_bound(Dim::Set, 0, 0);
    let elements = Some(vec![Term { stride: Stride::ONE, range: around.as_range() }]);
    Ok(Footprint { elements, ..whole.clone() })
}

/// Lets the statement of each hazard touch all of the other array, and keeps both arrays in place.
/// That leaves its own loop in order, so it is done only for the sake of other loops.
fn keep_order(scop: &mut Scop, hazards: &[Hazard], footprints: &[Footprint]) -> Result<()> {
    let held = hazards.iter().map(|hazard| hazard.statement).unique().collect_vec();
    let is_free = |statement: &Statement| {
        statement.depth() > 0 && !held.iter().any(|&id| side_by_side(statement, scop.statement(id)))
    };
    let may_gain = scop.statements.iter().any(is_free);
    let is_scanned = |array| {
        footprints.iter().flat_map(|it| &it.indices).any(|(indices, _)| indices.reads(array))
    };
    for hazard in hazards.iter().unique_by(|hazard| (hazard.statement, hazard.sides)) {
        let [(own, writes), (other, other_writes)] = hazard.sides;
        if !may_gain || (writes && is_scanned(other)) || (other_writes && is_scanned(own)) {
            return Err(Failure::Refused(hazard.refusal.clone()));
        }
        for array in [own, other] {
            scop.arrays[array.0].home.iter_mut().for_each(|home| home.movable = false);
        }
        let rank = scop.array(other).rank;
        let Statement { domain, accesses, .. } = &mut scop.statements[hazard.statement.0];
        let anywhere = Access {
            node: None,
            array: other,
            reads: true,
            writes,
            conditional: true,
            subscripts: vec![Subscript::Opaque; rank],
            suffix: Fields::default(),
            relation: domain.map_to(&domain.space().tuple(rank).universe()),
            changes_row: Vec::new(),
            commutes: None,
        };
        accesses.insert(0, anywhere);
    }
    Ok(())
}
