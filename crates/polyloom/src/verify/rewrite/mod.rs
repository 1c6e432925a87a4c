//! That the plan's model, run in the order of its text, computes what the region's model does.
//!
//! Each statement runs its origin's code, so by induction it is enough that every read has the
//! same source as before, and that the same values are last to reach the user's arrays.

mod dataflow;

use super::{Proof, require};
use crate::deps::{self, AccessId, Dependences, accesses_by_array, certain_elements, writes_last};
use crate::model::below;
use crate::model::scop::{
    Access, Afterwards, Array, Scop, Statement, StatementId, Subscript, Work,
};
use crate::timeline::graph;
use itertools::Itertools;
use polyloom_isl::{Dim, Map, PwAff, Result};
use std::borrow::Cow;
use std::rc::Rc;

/// Returns the dependences of `scop`, the plan's model. `before` are those of `original`.
pub fn check<'a>(
    original: &Scop,
    before: &'a Dependences,
    scop: &Scop,
) -> Proof<Cow<'a, Dependences>> {
    let rewrite = Rewrite { original, scop, accesses: accesses_by_array(original) };
    rewrite.check_arrays()?;
    let mut is_in_place = true;
    for id in scop.statement_ids() {
        is_in_place &= rewrite.check_statement(id)?;
    }
    if is_in_place && rewrite.is_whole()? {
        return Ok(Cow::Borrowed(before));
    } else if is_in_place && rewrite.is_partition()? {
        let wholes = scop.statements.iter().map(|it| it.origin.0).collect_vec();
        return Ok(Cow::Owned(deps::of_parts(scop, &wholes, before)?));
    }
    rewrite.check_total_order()?;
    let after = deps::analyse(scop)?;
    rewrite.check_flow(before, &after)?;
    rewrite.check_live_in(&after)?;
    rewrite.check_live_out(before, &after)?;
    Ok(Cow::Owned(after))
}

fn same_extents(a: &[Option<PwAff>], b: &[Option<PwAff>]) -> Result<bool> {
    a.iter().zip(b).try_fold(a.len() == b.len(), |same, pair| match pair {
        (Some(a), Some(b)) => Ok(same && a.is_equal(b)?),
        (a, b) => Ok(same && a.is_none() && b.is_none()),
    })
}

struct Rewrite<'a> {
    original: &'a Scop,
    scop: &'a Scop,
    /// The original's accesses, by array.
    accesses: Vec<Vec<AccessId>>,
}

impl Rewrite<'_> {
    fn origin(&self, id: AccessId) -> AccessId {
        AccessId { statement: self.scop.statement(id.statement).origin, ..id }
    }

    fn is_write_back(&self, id: AccessId) -> bool {
        matches!(self.scop.statement(id.statement).work, Work::WriteBack(_))
    }

    /// The statement and the array of an access of the original, for a message.
    fn describe(&self, id: AccessId) -> (&str, &str) {
        let array = self.original.array(id.of(self.original).array);
        (&self.original.statement(id.statement).name, &array.name)
    }

    fn check_arrays(&self) -> Proof {
        // The types of a home and an element have no equality, but a copy prints as its source does.
        let describe = |array: &Array| {
            let Array { symbol, element, rank, home, .. } = array;
            format!("{symbol:?} {element:?} {rank} {home:?}")
        };
        for (at, array) in self.original.arrays.iter().enumerate() {
            let kept = self.scop.arrays.get(at).is_some_and(|kept| {
                describe(kept) == describe(array)
                    && [array.afterwards, Afterwards::Live].contains(&kept.afterwards)
            });
            let kept = kept && same_extents(&self.scop.arrays[at].extents, &array.extents)?;
            require!(kept, "the plan changes the array `{}`", array.name);
        }
        for array in &self.scop.arrays[self.original.arrays.len()..] {
            require!(array.home.is_none(), "the new array `{}` claims a home", array.name);
        }
        Ok(())
    }

    /// Whether each statement plainly has all the instances of the original's of the same number.
    fn is_whole(&self) -> Result<bool> {
        let mut is_whole = self.original.statements.len() == self.scop.statements.len();
        for (id, origin) in self.scop.statement_ids().zip(&self.original.statements) {
            let (statement, aligned) =
                (self.scop.statement(id), origin.domain.align_params(&self.scop.space));
            is_whole =
                is_whole && statement.origin == id && statement.domain.plain_is_equal(&aligned)?;
        }
        Ok(is_whole)
    }

    /// Whether each instance of the original lies in exactly one statement.
    fn is_partition(&self) -> Result<bool> {
        let within = |statement: &Statement| statement.domain.intersect_params(&self.scop.context);
        let mut rest = self.original.statements.iter().map(within).collect_vec();
        for statement in &self.scop.statements {
            let (part, rest) = (within(statement), &mut rest[statement.origin.0]);
            if !part.is_subset(rest)? {
                return Ok(false);
            }
            *rest = rest.subtract(&part);
        }
        rest.iter().try_fold(true, |all, rest| Ok(all && rest.is_empty()?))
    }

    /// Returns whether the statement has its origin's accesses, and its place in the text.
    fn check_statement(&self, id: StatementId) -> Proof<bool> {
        let statement = self.scop.statement(id);
        let origin = self.original.statement(statement.origin);
        let name = &statement.name;
        let aligned = origin.domain.align_params(&self.scop.space);
        let whole = statement.domain.plain_is_equal(&aligned)?;
        require!(
            whole || statement.domain.intersect_params(&self.scop.context).is_subset(&aligned)?,
            "{name} has instances that its origin has not"
        );
        let (Work::Source(body), Work::Source(source)) = (&statement.work, &origin.work) else {
            self.check_write_back(id)?;
            return Ok(false);
        };
        let same_values = || -> Result<bool> {
            let mut pairs = body.values.iter().zip(&source.values);
            let same = body.values.len() == source.values.len();
            pairs.try_fold(same, |same, (a, b)| Ok(same && a.0 == b.0 && a.1.is_equal(&b.1)?))
        };
        require!(
            statement.accesses.len() == origin.accesses.len()
                && (Rc::ptr_eq(body, source)
                    || format!("{:?}", body.code) == format!("{:?}", source.code)
                        && same_values()?),
            "{name} does not run its origin's code"
        );
        let mut in_place = true;
        for index in 0..statement.accesses.len() {
            in_place &= self.check_access(AccessId { statement: id, index })?;
        }
        if !in_place {
            self.check_aliasing(statement, origin)?;
        }
        let directions = |one: &Statement| one.loops.iter().map(|l| l.counts_down).collect_vec();
        Ok(in_place
            && statement.position == origin.position
            && directions(statement) == directions(origin))
    }

    /// Returns whether the access goes where it went.
    fn check_access(&self, id: AccessId) -> Proof<bool> {
        let origin = self.origin(id);
        let (access, before) = (id.of(self.scop), origin.of(self.original));
        let (name, array) = self.describe(origin);
        let traits = |a: &Access| (a.node, a.reads, a.writes, a.conditional, a.suffix.clone());
        require!(traits(access) == traits(before), "{name} changes how it accesses `{array}`");
        if self.is_in_place(id, before)? {
            return Ok(true);
        }
        let (from, to) = (self.original.array(before.array), self.scop.array(access.array));
        let rewritable = |array: &Array, access: &Access| {
            array.home.as_ref().is_none_or(|home| home.movable)
                && access.subscripts.len() == array.rank
                && !access.subscripts.iter().any(|one| matches!(one, Subscript::Opaque))
        };
        require!(
            access.node.is_some() && rewritable(from, before) && rewritable(to, access),
            "{name} moves an access to `{array}` that cannot be rewritten"
        );
        require!(
            from.holds_same_type(to),
            "{name} keeps `{array}` in `{}`, of another type",
            to.name
        );
        require!(
            self.subscripts_agree(id, origin)?,
            "the subscripts of `{}` in {name} do not say what its relation says",
            to.name
        );
        self.check_destination(id)?;
        Ok(false)
    }

    /// Whether the access has the array, subscripts and relation of `before`.
    fn is_in_place(&self, id: AccessId, before: &Access) -> Result<bool> {
        let access = id.of(self.scop);
        Ok(access.array == before.array
            && self.same_subscripts(id, &access.subscripts, &before.subscripts)?
            && self.same_on(id.statement, &access.relation, &before.relation)?)
    }

    fn same_on(&self, statement: StatementId, a: &Map, b: &Map) -> Result<bool> {
        let domain = self.scop.statement(statement).domain.intersect_params(&self.scop.context);
        Ok(a.plain_is_equal(b)?
            || a.intersect_domain(&domain).is_equal(&b.intersect_domain(&domain))?)
    }

    fn same_subscripts(&self, id: AccessId, a: &[Subscript], b: &[Subscript]) -> Result<bool> {
        a.iter().zip(b).try_fold(a.len() == b.len(), |same, pair| {
            Ok(same
                && match pair {
                    (Subscript::Affine(a), Subscript::Affine(b)) => {
                        self.same_on(id.statement, &a.to_map(), &b.to_map())?
                    }
                    (Subscript::Dynamic(a), Subscript::Dynamic(b)) => a == b,
                    (a, b) => matches!((a, b), (Subscript::Opaque, Subscript::Opaque)),
                })
        })
    }

    /// Dependences relate instances, which tells what is read only if an instance touches one
    /// element. So an array with a subscript that depends on data keeps all its coordinates, and
    /// may only gain leading ones.
    fn subscripts_agree(&self, id: AccessId, origin: AccessId) -> Result<bool> {
        let (access, before) = (id.of(self.scop), origin.of(self.original));
        let (from, to) = (self.original.array(before.array), self.scop.array(access.array));
        let accesses = &self.accesses[before.array.0];
        let exact = accesses.iter().all(|one| one.of(self.original).affine_subscripts().is_some());
        let kept = if exact { 0 } else { from.rank };
        let Some(leading) = to.rank.checked_sub(kept) else { return Ok(false) };
        let mut functions = Vec::new();
        for subscript in &access.subscripts[..leading] {
            let Subscript::Affine(function) = subscript else { return Ok(false) };
            functions.push(function);
        }
        let declared = exact || to.home.is_none() && self.keeps_lengths(id, from, leading)?;
        let domain = self.scop.statement(id.statement).domain.intersect_params(&self.scop.context);
        let trailing = before.relation.project_out(Dim::Out, 0, from.rank - kept);
        let named = graph(&domain.space(), functions).flat_range_product(&trailing);
        let kept_subscripts = &before.subscripts[from.rank - kept..];
        Ok(declared
            && self.same_subscripts(id, &access.subscripts[leading..], kept_subscripts)?
            && origin
                .touched(self.original)
                .domain()
                .intersect(&domain)
                .is_subset(&named.domain())?
            && self.same_on(id.statement, &named, &access.relation)?)
    }

    /// Whether the new array of an access has the lengths of `from` after its `leading` ones. It may
    /// give a length where there was none, if data cannot take the access beyond that.
    fn keeps_lengths(&self, id: AccessId, from: &Array, leading: usize) -> Result<bool> {
        let access = id.of(self.scop);
        let mut extents = self.scop.array(access.array).extents.clone();
        let domain = self.scop.statement(id.statement).domain.intersect_params(&self.scop.context);
        for at in from.extents.iter().positions(Option::is_none).map(|at| leading + at) {
            let Some(length) = extents.get_mut(at).and_then(Option::take) else { continue };
            let elements = domain.apply(&access.relation);
            if !elements
                .is_subset(&below(&elements.space().coordinate(at).to_piecewise(), &length))?
            {
                return Ok(false);
            }
        }
        same_extents(extents.get(leading..).unwrap_or_default(), &from.extents)
    }

    /// An access that moves into a user's array may only use elements that the region writes.
    fn check_destination(&self, id: AccessId) -> Proof {
        let access = id.of(self.scop);
        let array = self.scop.array(access.array);
        if array.home.is_none() {
            return Ok(());
        }
        let accesses = self.accesses[access.array.0].iter().copied();
        let writes = accesses.filter(|one| one.of(self.original).writes);
        let written = certain_elements(self.original, array, writes);
        require!(
            id.touched(self.scop).range().is_subset(&written)?,
            "{} borrows elements of `{}` that the region does not write",
            self.scop.statement(id.statement).name,
            array.name
        );
        Ok(())
    }

    /// Dependences say nothing of what happens within one instance. Where that may matter, two
    /// accesses must meet exactly when they met before.
    fn check_aliasing(&self, statement: &Statement, origin: &Statement) -> Proof {
        if writes_last(statement) {
            return Ok(());
        }
        let domain = statement.domain.intersect_params(&self.scop.context);
        let meet = |a: &Access, b: &Access| match a.array == b.array {
            true => a.relation.intersect(&b.relation).domain().intersect(&domain),
            false => domain.space().empty(),
        };
        let pairs = statement.accesses.iter().zip(&origin.accesses).tuple_combinations();
        for ((a, old_a), (b, old_b)) in pairs.filter(|((a, _), (b, _))| a.writes || b.writes) {
            let (now, before) = (meet(a, b), meet(old_a, old_b));
            let read_first = a.writes != b.writes && a.reads != b.reads;
            require!(
                now.is_subset(&before)? && (read_first || before.is_subset(&now)?),
                "{} changes which of its own accesses to `{}` meet",
                statement.name,
                self.scop.array(a.array).name
            );
        }
        Ok(())
    }

    fn check_write_back(&self, id: StatementId) -> Proof {
        let statement = self.scop.statement(id);
        let name = &statement.name;
        let origin = self.original.statement(statement.origin);
        let (Work::WriteBack(index), [read, write]) = (&statement.work, &statement.accesses[..])
        else {
            return Err(super::Rejection::Wrong(format!("{name} is not a copy")));
        };
        require!(*index < origin.accesses.len(), "{name} copies no access of its origin");
        let before = &origin.accesses[*index];
        let mut right = (read.reads, read.writes, write.reads, write.writes)
            == (true, false, false, true)
            && before.writes
            && self.scop.array(read.array).holds_same_type(self.scop.array(write.array))
            && self.is_in_place(AccessId { statement: id, index: 1 }, before)?;
        for access in [read, write] {
            let named = access.affine_subscripts().map(|all| graph(&statement.domain.space(), all));
            right = right
                && access.suffix.is_empty()
                && access.subscripts.len() == self.scop.array(access.array).rank
                && named.map_or(Ok(false), |named| self.same_on(id, &named, &access.relation))?;
        }
        require!(right, "{name} does not copy a whole element to where its origin wrote");
        Ok(())
    }
}
