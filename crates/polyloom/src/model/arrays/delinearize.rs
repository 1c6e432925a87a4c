//! The dimensions behind the subscripts of a flat array, as in `a[(z * h + y) * w + x]`.
//!
//! ```c
//! a[(y + 1) * w + x]    /* becomes the access [y + 1, x], with the strides w and 1 */
//! ```
//!
//! Any split of a subscript into strides and coordinates names the right element. For an array
//! that is written, different coordinates must also name different elements. They do if each
//! coordinate's values lie in a window no wider than the ratio of the next stride to its own.

use crate::model::loops::flat;
use crate::model::scop::assumptions::{Assumption, Term, Test};
use crate::model::symbolic::polynomial::{divide, multiply};
use crate::model::symbolic::{Cause, Context, Monomial, Multiple, ONE, Offset, sets};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A shape must fit some call whose sizes are all at least this.
pub const MODEST_SIZE: i64 = 32;
/// How far a stencil may reach beyond a row, into padding.
const HALO: i64 = 16;
const MOST_RANGES: usize = 16;

/// What stands in one pair of brackets in one access.
pub struct Index<'a> {
    pub offset: &'a Offset,
    pub domain: &'a Set,
}

/// One pair of brackets of an array, over all its accesses.
pub struct Brackets<'a> {
    pub name: &'a str,
    pub indices: Vec<Index<'a>>,
    pub written: bool,
    /// Whether the array has no other brackets.
    pub alone: bool,
}

pub struct Shape {
    /// A constant times a monomial, outermost first.
    pub strides: Vec<Multiple>,
    /// For each index its coordinates, if they were recovered.
    pub coordinates: Vec<Option<Vec<PwAff>>>,
}

impl Shape {
    /// Whether the one coordinate is the subscript.
    pub fn is_linear(&self) -> bool {
        self.strides == [ONE]
    }

    /// The coordinate at `level` of each index that has one, and where it is evaluated.
    pub fn level<'a>(&self, level: usize, brackets: &Brackets<'a>) -> Vec<(PwAff, &'a Set)> {
        self.level_of(level, brackets, &(0..self.coordinates.len()).collect_vec())
    }

    /// Likewise for some of the indices.
    pub fn level_of<'a>(
        &self,
        level: usize,
        brackets: &Brackets<'a>,
        part: &[usize],
    ) -> Vec<(PwAff, &'a Set)> {
        let known = part.iter().map(|&at| (&self.coordinates[at], &brackets.indices[at]));
        known
            .filter_map(|(all, index)| Some((all.as_ref()?[level].clone(), index.domain)))
            .collect()
    }
}

/// What has been found for coordinates on their domains. The accesses of a stencil share most of them.
#[derive(Default)]
struct Answers<'a>(Vec<(PwAff, &'a Set, (PwAff, bool))>);

impl<'a> Answers<'a> {
    fn of(
        &mut self,
        value: &PwAff,
        domain: &'a Set,
        find: impl FnOnce(&PwAff) -> Result<(PwAff, bool)>,
    ) -> Result<(PwAff, bool)> {
        let known = self.0.iter().find(|it| sets::plainly_same((value, domain), (&it.0, it.1)));
        if let Some((.., answer)) = known {
            return Ok(answer.clone());
        }
        let answer = find(value)?;
        self.0.push((value.clone(), domain, answer.clone()));
        Ok(answer)
    }
}

/// The parameter values for which `value` leaves `0..extent`, widened by `slack` at both ends.
pub fn strays(value: &PwAff, domain: &Set, extent: &PwAff, slack: i64) -> Result<Set> {
    let extent = sets::at_depth(extent, domain.dim(Dim::Set)?).add_constant(slack);
    let below = value.neg().add_constant(-slack - 1).non_negative_set();
    Ok(domain.intersect(&below.union(&extent.le_set(value))).params())
}

/// All the values of a shape's level.
pub(super) fn values(level: &[(PwAff, &Set)]) -> Result<Set> {
    let is_new = |&(at, (value, domain)): &(usize, &(PwAff, &Set))| {
        !level[..at].iter().any(|other| sets::plainly_same((value, domain), (&other.0, other.1)))
    };
    let union = (level.iter().enumerate().filter(is_new).map(|(_, it)| it))
        .map(|(value, domain)| sets::values(value, domain))
        .reduce(|all, next| all.union(&next).coalesce());
    union.map_or_else(|| Ok(sets::tuple(1)?.empty()), Ok)
}

/// Moves `count` rows of this length from the inner coordinate to the outer. Each piece of the count
/// is constant.
fn carry_over(all: &mut [PwAff], [outer, inner]: [usize; 2], count: &PwAff, length: &PwAff) {
    if is_zero(count) {
        return;
    }
    let rows = sets::at_depth(length, sets::depth_of(&all[inner])).mul(count);
    (all[outer], all[inner]) = (all[outer].add(count).coalesce(), all[inner].sub(&rows).coalesce());
}

fn is_zero(function: &PwAff) -> bool {
    sets::as_constant(function) == Some(0)
}

impl Brackets<'_> {
    pub fn shape(&self, cx: &mut Context) -> Result<Shape> {
        let mark = cx.mark();
        let mut shape = self.delinearized(cx)?.unwrap_or_else(|| {
            cx.roll_back(mark);
            self.linear(cx)
        });
        while self.alone && self.split_constant(cx, &mut shape)? {}
        Ok(shape)
    }

    /// One coordinate, which is the subscript.
    pub fn linear(&self, cx: &mut Context) -> Shape {
        let coordinates =
            self.indices.iter().map(|index| Some(vec![cx.affine(index.offset.exact()?)?]));
        Shape { coordinates: coordinates.collect(), strides: vec![ONE] }
    }

    fn delinearized(&self, cx: &mut Context) -> Result<Option<Shape>> {
        let mut depths: BTreeMap<&Monomial, usize> = BTreeMap::new();
        for value in self.indices.iter().filter_map(|index| index.offset.exact()) {
            for (monomial, by) in value.products.iter().filter(|(_, by)| sets::varies(by)) {
                let innermost = (0..sets::depth_of(by)).rfind(|&at| sets::varies_from(by, at));
                depths.entry(monomial).or_insert(innermost.unwrap_or(0));
            }
        }
        let known = |&factor| {
            cx.parameters().known_value(&cx.parameters().factor_value(factor, 0)).is_some()
        };
        if depths.is_empty() || (!self.alone && depths.keys().copied().flatten().all(known)) {
            return Ok(None);
        }
        let ordered =
            depths.into_iter().sorted_by_key(|&(monomial, depth)| (Reverse(monomial.len()), depth));
        let levels =
            ordered.map(|(monomial, _)| monomial.clone()).chain([Vec::new()]).collect_vec();
        let mut shape = self.by_levels(cx, levels)?;
        let ratios = shape
            .strides
            .iter()
            .tuple_windows()
            .map(|(outer, inner)| Some((outer.0 / inner.0, divide(&outer.1, &inner.1)?)));
        let fits = match ratios.collect::<Option<Vec<_>>>() {
            Some(ratios) => self.nest(cx, &mut shape, &ratios)?,
            None => self.separate(cx, &mut shape)?,
        };
        if shape.level(shape.strides.len() - 1, self).iter().all(|(last, _)| is_zero(last)) {
            shape.strides.pop();
            shape.coordinates.iter_mut().flatten().for_each(|all| drop(all.pop()));
        }
        Ok(fits.then_some(shape))
    }

    /// Gives each term of each subscript to the outermost level that divides it.
    fn by_levels(&self, cx: &mut Context, levels: Vec<Monomial>) -> Result<Shape> {
        let mut coordinates = Vec::new();
        for index in &self.indices {
            let Some(value) = index.offset.exact() else {
                coordinates.push(None);
                continue;
            };
            let mut all = vec![sets::constant(index.domain, 0); levels.len()];
            for (monomial, by) in value.terms() {
                let (mut monomial, mut by) = (monomial.to_vec(), by.clone());
                let fixed = !monomial.is_empty() && !sets::varies(&by);
                if fixed {
                    let (constant, rest) = cx.parameters_mut().factorize(&by)?;
                    (monomial, by) =
                        (multiply(&monomial, &rest), sets::constant(index.domain, constant));
                }
                let quotients = levels.iter().map(|level| divide(&monomial, level)).enumerate();
                let mut quotients = quotients.filter_map(|(at, quotient)| Some((at, quotient?)));
                let Some((at, rest)) = quotients.find(|(_, rest)| fixed || rest.is_empty()) else {
                    continue;
                };
                let rest = cx.parameters_mut().value_of(&(1, rest), sets::depth_of(&by))?;
                all[at] = all[at].add(&by.mul(&rest));
            }
            coordinates.push(Some(all));
        }
        let mut shape =
            Shape { strides: levels.into_iter().map(|level| (1, level)).collect(), coordinates };
        let mut content = 0;
        for level in 0..shape.strides.len() - 1 {
            for (coordinate, _) in shape.level(level, self) {
                content = num_integer::gcd(content, sets::content(&coordinate)?);
            }
            content = content.max(1);
            shape.strides[level].0 = content;
            for all in shape.coordinates.iter_mut().flatten() {
                all[level] = all[level].scale_down(content);
            }
        }
        Ok(shape)
    }

    /// Fits a shape in which each stride is a multiple of the next.
    fn nest(&self, cx: &mut Context, shape: &mut Shape, ratios: &[Multiple]) -> Result<bool> {
        for (outer, ratio) in ratios.iter().enumerate().rev() {
            let extent = cx.parameters_mut().value_of(ratio, 0)?;
            let (mut doubtful, mut known) = (Vec::new(), Answers::default());
            for (at, index) in self.indices.iter().enumerate() {
                let Some(all) = &mut shape.coordinates[at] else { continue };
                let (carry, proved) = known.of(&all[outer + 1], index.domain, |value| {
                    rows_by_piece(cx, value, index.domain, &extent)
                })?;
                carry_over(all, [outer, outer + 1], &carry, &extent);
                doubtful.extend((!proved).then_some(at));
            }
            if doubtful.is_empty() || !self.written {
                continue;
            }
            let bounds = self.drop_flat(cx, shape, outer + 1, &extent, &doubtful)?;
            flat::request_rows(cx, &bounds, ratios);
            let parts = self.parts(cx, shape, outer + 1, &extent);
            for part in &parts {
                let range = values(&shape.level_of(outer + 1, self, part))?;
                let bad = if range.basic_set_count()? <= MOST_RANGES {
                    let pairs = range.flat_product(&range);
                    let width = sets::coordinate(&pairs, 1).sub(&sets::coordinate(&pairs, 0));
                    pairs.intersect(&sets::at_depth(&extent, 2).le_set(&width)).params()
                } else {
                    strays(&sets::coordinate(&range, 0), &range, &extent, 0)?
                };
                if !self.assume_rows_fit(cx, bad, &range.params())? {
                    return Ok(false);
                }
            }
            self.assume_parts_differ(cx, shape, &parts)?;
        }
        Ok(true)
    }

    pub fn assume_rows_fit(&self, cx: &mut Context, bad: Set, reached: &Set) -> Result<bool> {
        let fits = cx.parameters().is_impossible(&bad)?
            || cx.parameters().avoidable(&bad, reached, MODEST_SIZE)?;
        if fits && self.written {
            cx.exclude(Cause::Row, bad, self.rows_fit());
        }
        Ok(fits)
    }

    pub(super) fn rows_fit(&self) -> String {
        format!("the subscripts of `{}` stay within their rows", self.name)
    }

    /// Gives up on the indices that run through the whole array, like `a[i]` with `i < w * h`.
    /// They show by a bound on a row that no index with rows has. Returns those bounds.
    fn drop_flat(
        &self,
        cx: &Context,
        shape: &mut Shape,
        level: usize,
        extent: &PwAff,
        doubtful: &[usize],
    ) -> Result<Vec<usize>> {
        let bounds = |all: &[PwAff], at: usize| {
            let range = sets::values(&all[level], self.indices[at].domain);
            cx.parameters()
                .indices(&range.gist_params(&range.params()).drop_unused_params().space())
        };
        let in_first_row = |all: &[PwAff]| all[..level].iter().all(is_zero);
        let known =
            shape.coordinates.iter().enumerate().filter_map(|(at, all)| Some((at, all.as_ref()?)));
        let suspects = known
            .clone()
            .filter(|(at, all)| in_first_row(all) && doubtful.contains(at))
            .collect_vec();
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let mut usual = cx.parameters().used_by(extent);
        usual.extend(
            known.filter(|(_, all)| !in_first_row(all)).flat_map(|(at, all)| bounds(all, at)),
        );
        let (mut flat, mut flat_bounds) = (Vec::new(), Vec::new());
        for (at, all) in suspects {
            let domain = self.indices[at].domain;
            let bad = strays(&all[level], domain, extent, HALO)?;
            if bounds(all, at).iter().any(|parameter| !usual.contains(parameter))
                || !cx.parameters().avoidable(&bad, &domain.params(), MODEST_SIZE)?
            {
                flat.push(at);
                flat_bounds.extend(bounds(all, at));
            }
        }
        flat.into_iter().for_each(|at| shape.coordinates[at] = None);
        Ok(flat_bounds)
    }

    /// Fits a shape whose strides are unrelated, as in `z * plane + y * pitch + x`: each must
    /// exceed all that the levels inside it span.
    fn separate(&self, cx: &mut Context, shape: &mut Shape) -> Result<bool> {
        let last = shape.strides.len() - 1;
        for (level, stride) in shape.strides[..last].iter().enumerate() {
            let stride = cx.parameters_mut().value_of(stride, 0)?;
            for all in shape.coordinates.iter_mut().flatten() {
                let count = piece_by_piece(&all[last], |piece, _| sets::multiples(piece, &stride))?;
                carry_over(all, [level, last], &count, &stride);
            }
        }
        if !self.written {
            return Ok(true);
        }
        let mut inside: Vec<Term> = Vec::new();
        for (level, multiple) in shape.strides.iter().enumerate().rev() {
            let range = values(&shape.level(level, self))?;
            let stride = cx.parameters_mut().stride(multiple)?;
            if level < last {
                let minus_one =
                    range.space().universe().intersect_params(&range.params()).fix(Dim::Set, 0, -1);
                let own = Term { stride: stride.clone(), range: minus_one.as_range() };
                let test = Test::AtMost([inside.clone(), vec![own]].concat(), -1);
                cx.assume_not_negative(&multiple.1, &range.params())?;
                cx.assume([Assumption { test, text: self.rows_fit() }]);
            }
            inside
                .push(Term { stride, range: range.map_to(&range).deltas().coalesce().as_range() });
        }
        Ok(true)
    }
}

/// The function that is, on each piece of `value`, the number that `count` gives for that piece.
pub fn piece_by_piece(
    value: &PwAff,
    mut count: impl FnMut(&PwAff, &Set) -> Result<i64>,
) -> Result<PwAff> {
    let mut counts = Vec::new();
    for (set, piece) in value.pieces()? {
        counts.push((count(&piece.to_piecewise(), &set)?, set));
    }
    let constant = |count| value.domain_space().constant(count).to_piecewise();
    let first = counts.first().map_or(0, |it| it.0);
    let others = counts.iter().filter(|it| it.0 != first);
    Ok(others.fold(constant(first), |all, (count, set)| sets::choose(set, &constant(*count), &all)))
}

/// How many whole rows a coordinate holds, and whether the rest surely fits in one. That may differ
/// from piece to piece, as in `x + (y > 0 ? -w : 0)`.
fn rows_by_piece(
    cx: &Context,
    value: &PwAff,
    domain: &Set,
    extent: &PwAff,
) -> Result<(PwAff, bool)> {
    if let Some((count, is_proved)) = whole_rows(cx, value, domain, extent)? {
        return Ok((sets::constant(domain, count), is_proved));
    }
    let (is_alone, mut all_proved) = (value.piece_count()? == 1, true);
    let counts = piece_by_piece(value, |piece, set| {
        let fit =
            if is_alone { None } else { whole_rows(cx, piece, &domain.intersect(set), extent)? };
        all_proved &= fit.is_some_and(|(_, is_proved)| is_proved);
        fit.map_or_else(|| sets::multiples(piece, extent), |(count, _)| Ok(count))
    })?;
    Ok((counts, all_proved))
}

/// One number of rows that fits, as in `x + w`, and whether that is proved.
fn whole_rows(
    cx: &Context,
    value: &PwAff,
    domain: &Set,
    extent: &PwAff,
) -> Result<Option<(i64, bool)>> {
    let bad = |carry: i64, slack: i64| {
        let whole = sets::at_depth(extent, sets::depth_of(value)).scale(carry);
        strays(&value.sub(&whole), domain, extent, slack)
    };
    if cx.parameters().is_impossible(&bad(0, 0)?)? {
        return Ok(Some((0, true)));
    }
    let guess = sets::multiples(value, extent)?;
    let candidates = match guess {
        0 if sets::varies(value) => vec![0],
        _ => vec![guess, guess - 1, guess + 1, 0],
    };
    for (slack, carry) in [0, HALO].into_iter().cartesian_product(candidates) {
        let bad = bad(carry, slack)?;
        if cx.parameters().avoidable(&bad, &domain.params(), MODEST_SIZE)? {
            return Ok(Some((carry, slack == 0 && cx.parameters().is_impossible(&bad)?)));
        }
    }
    // A walk back from the end of a row, as in `span - 1 - i`, seems to start in the next one.
    Ok((guess == 0 && cx.parameters().is_impossible(&bad(-1, 0)?)?).then_some((-1, true)))
}
