//! What is done about memory that may overlap: a test, C's rule on types, or a fixed order.

use super::assumptions::{Assumption, Footprint, Term, Test};
use super::footprints::Unknown;
use super::neighbours::side_by_side;
use super::offsets::Slack;
use super::owners::{Owner, Use};
use super::passes::Passes;
use super::scop::{Access, ArrayId, Scop, Statement, StatementId, Stride, Subscript};
use super::walker::Walker;
use super::{Failure, Result, sets, syntax};
use crate::diag::Refusal;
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

impl Walker<'_> {
    /// Makes the model right for all the ways in which these touches may overlap.
    pub fn settle_overlap(&mut self, scop: &mut Scop, touches: &[Use]) -> Result<()> {
        let (owners, passes) = (self.owners(touches), Passes::new(scop, touches));
        let (mut footprints, mut names, mut hazards) = (Vec::new(), Vec::new(), Vec::new());
        for (id, owner) in owners.iter().enumerate() {
            let rivals = owners.iter().filter(|other| owner.may_clash(other)).collect_vec();
            if rivals.is_empty() && !(owner.written && owner.in_table) {
                continue;
            }
            let mut slacks = owner.uses.iter().filter_map(|used| Some(&used.offset()?.slack));
            self.lessons.wants_ranges |= self.could_range
                && !owner.is_whole
                && slacks.any(|slack| matches!(slack, Slack::Any | Slack::Within(_)));
            let tested =
                match self.footprints(id, owner, touches, &passes, &mut scop.assumptions)? {
                    Ok(tested) => tested,
                    Err(unknown) => {
                        let needs_test =
                            self.untestable(scop, owner, &rivals, unknown, &mut hazards)?;
                        needs_test.then(|| start_of(id, owner)).into_iter().try_collect()?
                    }
                };
            let rows = if owner.in_table { "the rows of " } else { "" };
            names.extend((!tested.is_empty()).then(|| format!("{rows}`{}`", owner.name)));
            footprints.extend(tested);
        }
        keep_order(scop, &hazards, &footprints)?;
        scop.assumptions.extend(self.before_scans(&owners, &footprints));
        let clashes = |a: &Footprint| {
            (a.written && a.has_rows()) || footprints.iter().any(|b| a.may_clash(b))
        };
        if footprints.iter().any(clashes) {
            let names = names.into_iter().unique().join(", ");
            let text = format!("what is written does not overlap anything else among {names}");
            scop.assumptions.push(Assumption { test: Test::Disjoint(footprints), text });
        }
        Ok(())
    }

    pub fn may_overwrite_a_size(&self, touches: &[Use]) -> bool {
        let owners = self.owners(touches);
        let mut pairs = owners.iter().cartesian_product(&owners);
        pairs.any(|(written, held)| written.may_clash(held) && self.may_change_size(written, held))
    }

    /// Whether the types would let a store of one owner change a size that another holds.
    fn may_change_size(&self, written: &Owner, held: &Owner) -> bool {
        let stores = written.uses.iter().filter(|used| used.writes());
        let sizes = held.uses.iter().filter(|used| used.touch.is_parameter);
        stores.cartesian_product(sizes).any(|(a, b)| !self.differ_in_type(a, b))
    }

    /// A scan of rows or indices may run as far as a size in memory says. So the stores that could
    /// change such a size are ruled out first, where that takes no scan.
    fn before_scans(&self, owners: &[Owner], footprints: &[Footprint]) -> Option<Assumption> {
        let is_scanned = |it: &Footprint| it.has_rows() || it.indices.is_some();
        footprints.iter().any(is_scanned).then_some(())?;
        let may_change = |written: &Footprint, held: &Footprint| {
            written.may_clash(held)
                && self.may_change_size(&owners[written.owner], &owners[held.owner])
        };
        let plain = footprints.iter().filter(|it| !is_scanned(it));
        let is_involved =
            |a: &&Footprint| plain.clone().any(|b| may_change(a, b) || may_change(b, a));
        let tested = plain.clone().filter(is_involved).cloned().collect_vec();
        let text = "no size in memory is overwritten".into();
        (!tested.is_empty()).then_some(Assumption { test: Test::Disjoint(tested), text })
    }

    /// Deals with each rival of an owner that has no footprint, and says whether one is a variable
    /// that the pointer must be tested against.
    fn untestable(
        &self,
        scop: &mut Scop,
        owner: &Owner,
        rivals: &[&Owner],
        unknown: Unknown,
        hazards: &mut Vec<Hazard>,
    ) -> Result<bool> {
        if owner.written && owner.in_table {
            return Err(Failure::Refused(refusal(owner, "one another", unknown)));
        }
        let first = owner.uses[0];
        let is_plain = first.link == Some(0)
            && syntax::is_pointer(&self.region.symbol(first.touch.place.root).ty);
        let (mut typed, mut needs_test) = (Vec::new(), false);
        for rival in rivals {
            let pairs = owner.uses.iter().cartesian_product(&rival.uses);
            let pairs = pairs.filter(|(own, other)| own.writes() || other.writes());
            let mut open = pairs.filter(|(own, other)| !self.differ_in_type(own, other)).peekable();
            let name = format!("`{}`", rival.name);
            if open.peek().is_none() {
                typed.push(name);
            } else if is_plain && rival.is_whole {
                needs_test = true;
            } else {
                let refusal = refusal(owner, &name, unknown);
                let found = open.map(|(own, other)| {
                    let ((statement, array), (_, rival)) = own.modelled.zip(other.modelled)?;
                    let sides = [(array, own.writes()), (rival, other.writes())];
                    Some(Hazard { statement, sides, refusal: refusal.clone() })
                });
                // Unmarked code is better off cut into regions around the statement.
                let found = self.region.marked.then(|| found.collect::<Option<Vec<_>>>());
                hazards.extend(found.flatten().ok_or(Failure::Refused(refusal))?);
            }
        }
        if !typed.is_empty() {
            let (name, others) = (&owner.name, typed.join(", "));
            let text = format!("`{name}` does not overlap {others}, as C requires of their types");
            scop.assumptions.push(Assumption { test: Test::Language, text });
        }
        Ok(needs_test)
    }
}

fn refusal(owner: &Owner, other: &str, unknown: Unknown) -> Refusal {
    let (span, parts, help) = match unknown {
        Unknown::Elements(span) => {
            (span, "elements", "if the arrays never overlap, declare the pointers `restrict`")
        }
        Unknown::Pointer(span) => {
            let name = &owner.name;
            let reason = format!(
                "`{name}` may not be readable before the loops, so it cannot be tested against {other}"
            );
            return Refusal::new(span, reason, "copy the pointer to a variable before the loops");
        }
        Unknown::Rows(span) => (
            span,
            "rows",
            "touch the row outside the condition too, or use one block for the whole array",
        ),
    };
    let name = &owner.name;
    let reason =
        format!("data decides which {parts} of `{name}` are touched, so they may overlap {other}");
    Refusal::new(span, reason, help)
}

/// A pointer stays within one variable, so where it starts shows whether it leads into that one.
fn start_of(id: usize, owner: &Owner) -> Result<Footprint> {
    // It may start one past the end.
    let around =
        sets::tuple(1)?.universe().lower_bound(Dim::Set, 0, -1).upper_bound(Dim::Set, 0, 0);
    let stride = Stride { constant: 1, parameters: Vec::new() };
    let elements = Some(vec![Term { stride, range: around.as_range() }]);
    Ok(Footprint { elements, ..owner.footprint(id)? })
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
            suffix: String::new(),
            relation: domain.map_to(&domain.space().tuple(rank).universe()),
            changes_row: Vec::new(),
            commutes: None,
        };
        accesses.insert(0, anywhere);
    }
    Ok(())
}
