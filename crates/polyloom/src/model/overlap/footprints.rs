//! The ranges of memory that a region touches through one variable or pointer.
//!
//! Subscripts are sums of strides times numbers. Those with the same strides share a footprint,
//! which has a set of numbers for each stride. It holds every element that they may name.

use super::base_objects::{BaseObject, Modelled, Use, fixed_pointers};
use super::index_inspector::Inspector;
use super::loads::may_be_redirected;
use crate::diag::Span;
use crate::model::arrays::Strided;
use crate::model::scop::assumptions::{Assumption, Footprint, Indices, Pass, Term};
use crate::model::scop::{ArrayId, Lvalue};
use crate::model::symbolic::polynomial::Factor;
use crate::model::symbolic::{Context, MemoryRef, Multiple, Offset, Polynomial, Slack, sets};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Set};
use std::collections::BTreeMap;

/// What the uses in one footprint share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Form {
    base: Lvalue,
    strides: Vec<Multiple>,
    /// Any array of indices, with its stride.
    read: Option<(ArrayId, Pass, Multiple)>,
}

/// What the uses of one form come to.
#[derive(Default)]
struct Extent {
    /// For each stride, what it is multiplied by.
    terms: Vec<Vec<Run>>,
    indices: Option<Indices>,
}

/// Values that differ by constants, as those of a stencil do. Only the ends matter to the test.
struct Run {
    domain: Set,
    row: Vec<PwAff>,
    value: PwAff,
    /// The least and the greatest constant that is added to the value.
    shifts: [i64; 2],
}

impl Run {
    fn add(runs: &mut Vec<Run>, domain: &Set, row: &[PwAff], value: &PwAff) {
        let first = value.pieces().ok().and_then(|pieces| pieces.into_iter().exactly_one().ok());
        let shift = first.and_then(|(_, only)| sets::finite(&only.constant())).unwrap_or(0);
        let value = value.add_constant(-shift);
        let is_alike = |run: &&mut Run| {
            sets::plainly_same((&run.value, &run.domain), (&value, domain))
                && run.row.iter().zip(row).all(|(a, b)| a.plain_is_equal(b) == Ok(true))
        };
        match runs.iter_mut().find(is_alike) {
            Some(Run { shifts: [low, high], .. }) => {
                (*low, *high) = (shift.min(*low), shift.max(*high))
            }
            None => runs.push(Run {
                domain: domain.clone(),
                row: row.to_vec(),
                value,
                shifts: [shift; 2],
            }),
        }
    }

    /// Each row, followed by the values in it.
    fn range(&self) -> Set {
        let [low, high] = self.shifts.map(|by| self.value.add_constant(by));
        let values = match self.shifts[0] == self.shifts[1] {
            true => low.to_map(),
            false => sets::between(&low, &high),
        };
        sets::product(&self.domain, self.row.iter().map(PwAff::to_map).chain([values])).range()
    }
}

/// The factors of strides that are assumed not to be negative so far, and at which parameters.
#[derive(Default)]
pub struct Signs(Vec<(Factor, Set)>);

impl Signs {
    fn assume(
        &mut self,
        cx: &Context,
        monomial: &[Factor],
        reached: &Set,
    ) -> polyloom_isl::Result<Vec<Assumption>> {
        let mut new = monomial.to_vec();
        new.retain(|factor| {
            !self.0.iter().any(|it| it.0 == *factor && it.1.plain_is_equal(reached) == Ok(true))
        });
        self.0.extend(new.iter().map(|&factor| (factor, reached.clone())));
        cx.parameters().not_negative(&new, reached)
    }
}

/// Why a base object's extent cannot be computed before the region.
#[derive(Clone, Copy)]
pub enum Unknown {
    Elements(Span),
    Rows(Span),
    Pointer(Span),
}

/// The elements that are used of a base object, by the forms of their subscripts.
pub struct Extents(BTreeMap<Form, Extent>);

impl Extents {
    pub fn of(
        cx: &mut Context,
        object: &BaseObject,
        references: &[Modelled],
        inspector: &Inspector,
    ) -> Result<Extents, Unknown> {
        let (mut forms, in_table) = (BTreeMap::<Form, Extent>::new(), object.in_table());
        for used in &object.uses {
            let (row, reference) = (row(cx, used)?, used.reference);
            let index = used.offset().and_then(Offset::index).filter(|index| {
                let rows = || sets::product(&reference.domain, row.iter().map(PwAff::to_map));
                !in_table || inspector.counts_in_rows(index, &rows()) == Ok(true)
            });
            let indices = index.and_then(|index| Some((inspector.over(cx, index)?, &index.stride)));
            let ends = ends(used, indices.is_some(), in_table);
            for end in ends.ok_or(Unknown::Elements(reference.span))? {
                let strides = end.iter().map(|(stride, _)| stride.clone()).collect();
                let read =
                    indices.as_ref().map(|&(ref at, stride)| (at.array, at.pass, stride.clone()));
                let extent =
                    forms.entry(Form { base: used.base.clone(), strides, read }).or_default();
                if let Some((indices, _)) = &indices {
                    let all = extent.indices.get_or_insert_with(|| indices.clone());
                    all.elements = all.elements.union(&indices.elements).coalesce();
                }
                extent.terms.resize_with(end.len(), Vec::new);
                for (runs, (_, value)) in extent.terms.iter_mut().zip(&end) {
                    Run::add(runs, &reference.domain, &row, value);
                }
            }
        }
        if object.has_written_rows() && forms.len() > 1 {
            return Err(Unknown::Rows(object.uses[0].reference.span));
        }
        check_bases(cx, object, references).map(|()| Extents(forms))
    }

    /// One footprint for each form. Their strides must not be negative, which is added to `assumptions`.
    pub fn footprints(
        self,
        cx: &mut Context,
        whole: &Footprint,
        signs: &mut Signs,
        assumptions: &mut Vec<Assumption>,
    ) -> polyloom_isl::Result<Vec<Footprint>> {
        let mut footprints = Vec::new();
        for (Form { base, strides, read }, Extent { terms, indices }) in self.0 {
            let range =
                |runs: &Vec<Run>| runs.iter().map(Run::range).reduce(|a, b| a.union(&b).coalesce());
            let ranges = terms.iter().filter_map(range).collect_vec();
            let rank = base.count_brackets();
            let rows = ranges[0].project_out(Dim::Set, rank, 1).coalesce();
            let reached = rows.params().drop_unused_params();
            let mut stride = |multiple: &Multiple| {
                assumptions.extend(signs.assume(cx, &multiple.1, &reached)?);
                cx.parameters_mut().stride(multiple)
            };
            let mut terms = Vec::new();
            for (unit, range) in strides.iter().zip(&ranges) {
                terms.push(Term { stride: stride(unit)?, range: range.split_at(rank) });
            }
            let indices = indices.zip(read.map(|(.., unit)| stride(&unit)).transpose()?);
            footprints.push(Footprint { base, rows, elements: Some(terms), indices, ..*whole });
        }
        Ok(footprints)
    }
}

/// Checks that each base can be loaded wherever it is used. The original may never load a pointer
/// that it follows only if data says so, and then what holds that pointer need not exist.
fn check_bases(
    cx: &mut Context,
    object: &BaseObject,
    references: &[Modelled],
) -> Result<(), Unknown> {
    let (mut certain, mut doubtful): (BTreeMap<&Lvalue, Set>, Vec<_>) = Default::default();
    let references = references.iter().map(|used| used.reference);
    let stores = references.clone().filter(|it| it.writes).collect_vec();
    let mut last: Option<&Use> = None;
    for used in object.uses.iter().filter(|used| used.links > 0) {
        if may_be_redirected(cx, &used.reference.path, used.links, &stores) {
            return Err(Unknown::Pointer(used.reference.span));
        }
        let is_repeated = last.replace(used).is_some_and(|last| {
            (&last.base, last.reference.doubtful) == (&used.base, used.reference.doubtful)
                && last.reference.in_ragged_loop.is_none()
                && used.base.count_brackets() == 0
                && last.reference.domain.plain_is_equal(&used.reference.domain) == Ok(true)
        });
        if is_repeated {
            continue;
        }
        let rows = image(used.reference, &row(cx, used)?);
        // The test looks at a ragged row only if the loop over it runs.
        let count = used.offset().and_then(Offset::index).filter(|it| it.count.is_some());
        if used.base.count_brackets() > 0
            && count.is_some_and(|it| used.reference.in_ragged_loop == Some(it.node))
        {
            continue;
        } else if used.reference.doubtful {
            doubtful.push((used, rows));
        } else {
            let all = certain.entry(&used.base).or_insert_with(|| rows.clone());
            *all = all.union(&rows).coalesce();
        }
    }
    let mut followed: BTreeMap<Lvalue, Vec<Set>> = BTreeMap::new();
    for (used @ Use { reference, links, base, .. }, rows) in doubtful {
        // Whether the original is certain to access a pointer's target where the rows are used.
        let is_followed = |pointer: &Lvalue| {
            let following = references.clone().filter(|it| {
                !it.doubtful
                    && fixed_pointers(cx.region(), &it.path, it.path.links.len()).contains(pointer)
            });
            let reached = followed.entry(pointer.clone()).or_insert_with(|| {
                let domains =
                    following.map(|it| &it.domain).dedup_by(|a, b| a.plain_is_equal(b) == Ok(true));
                domains.map(Set::params).collect()
            });
            let rest = reached.iter().fold(rows.params(), |rest, it| rest.subtract(it));
            cx.parameters().is_impossible(&rest) == Ok(true)
        };
        if certain.get(base).is_some_and(|all| rows.is_subset(all) == Ok(true))
            || is_loaded_anyway(used, object, references.clone())
        {
        } else if base.count_brackets() > 0 {
            return Err(Unknown::Rows(reference.span));
        } else if !fixed_pointers(cx.region(), &reference.path, *links)
            .last()
            .is_none_or(is_followed)
        {
            return Err(Unknown::Pointer(reference.span));
        }
    }
    Ok(())
}

/// Whether the pointer that a doubtful use follows lies in a struct or a table that is read anyway:
/// by a certain reference, or by another use in the same ragged loop.
fn is_loaded_anyway<'a>(
    used: &Use,
    object: &BaseObject,
    mut references: impl Iterator<Item = &'a MemoryRef>,
) -> bool {
    let count = |it: &Use| it.offset()?.index().filter(|it| it.count.is_some()).map(|it| it.node);
    let Some(bound) = count(used) else { return false };
    let (own, path) = (used.reference, &used.reference.path);
    // The element that holds the pointer in a field, or is the pointer.
    let holder = path.links[..used.links].iter().rposition(|it| it.hop.field().is_none());
    let shares_holder = |other: &MemoryRef| {
        let depth = |it: &MemoryRef| it.domain.dim(Dim::Set).unwrap_or(0);
        let Some(extra) = depth(own).checked_sub(depth(other)) else { return false };
        let [a, b] = [path, &other.path].map(|it| {
            let mut prefix = it.clone().at_depth(depth(own));
            prefix.links.truncate(holder.map_or(0, |at| at + 1));
            prefix
        });
        a.beyond(&b).and_then(|gap| gap.as_constant()) == Some(0)
            && own.domain.is_subset(&other.domain.add_dims(Dim::Set, extra)) == Ok(true)
    };
    let is_sure =
        |it: &&Use| count(it) == Some(bound) && it.reference.in_ragged_loop == Some(bound);
    object.uses.iter().filter(is_sure).any(|it| shares_holder(it.reference))
        || references.any(|it| !it.conditional && !it.is_parameter && shares_holder(it))
}

/// The subscripts that lead to the pointer that a use follows.
fn row(cx: &mut Context, used: &Use) -> Result<Vec<PwAff>, Unknown> {
    let offsets = used.reference.path.links[..used.links].iter().flat_map(|link| &link.offset);
    let row = offsets.filter(|offset| !offset.implied).map(|offset| cx.affine(offset.exact()?));
    row.collect::<Option<_>>().ok_or(Unknown::Rows(used.reference.span))
}

/// The tuples of values that the functions take where a reference may happen.
fn image<'a>(reference: &MemoryRef, functions: impl IntoIterator<Item = &'a PwAff>) -> Set {
    sets::product(&reference.domain, functions.into_iter().map(PwAff::to_map)).range()
}

/// A use's subscript, or the two between which it lies. If the indices that it reads are `scanned`,
/// they are left out. The ends get the `same` strides only if they must, since that widens them.
fn ends(used: &Use, scanned: bool, same: bool) -> Option<Vec<Strided>> {
    if let Some(recovered) = used.recovered {
        return Some(vec![recovered.clone()]);
    }
    let offset = used.offset()?;
    let ends = match &offset.slack {
        Slack::None => vec![offset.known.clone()],
        Slack::Loaded(_) if scanned => vec![offset.known.clone()],
        Slack::Within(ends) => ends.iter().map(|end| offset.known.add(end)).collect(),
        Slack::Loaded(_) | Slack::Any => return None,
    };
    let zero = sets::constant(&used.reference.domain, 0);
    let strided = |end: &Polynomial| {
        let sources = if same { &ends[..] } else { std::slice::from_ref(end) };
        let monomials = sources.iter().flat_map(|end| end.products.keys()).sorted().dedup();
        let products = monomials.map(|it| (it.clone(), end.products.get(it).unwrap_or(&zero)));
        let terms = products.chain([(Vec::new(), &end.affine)]);
        terms.map(|(monomial, by)| ((1, monomial), by.clone())).collect()
    };
    Some(ends.iter().map(strided).collect())
}
