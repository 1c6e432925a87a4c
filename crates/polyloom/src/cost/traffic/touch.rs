//! One access of one leaf: the store that it goes to, and the elements that it reaches.

use super::footprint::{Layout, Patch, Store};
use super::shadow::Interval;
use crate::cost::storage::{Holder, element_bytes, holders};
use crate::cost::values::Values;
use crate::model::scop::{Access, Array, ArrayId, Home, Stride, Subscript};
use crate::target::thresholds::TYPICAL_SIZE;
use crate::timeline::Site;
use itertools::Itertools;
use polyloom_isl::{Aff, PwAff, Result, Set};
use std::collections::BTreeMap;

/// Instances that fill less of their box than this lie along a diagonal, and share no lines.
const THIN: f64 = 0.1;

/// A quasi-affine function of an instance, with the parameters' values in its constant.
struct Form {
    slopes: Vec<f64>,
    floors: Vec<(f64, Form)>,
    constant: f64,
}

impl Form {
    fn new(function: &Aff, values: &Values) -> Result<Form> {
        let parts = function.coefficients()?;
        let real = |factor: &i64| *factor as f64 / parts.denominator as f64;
        let sizes = parts
            .parameters
            .iter()
            .zip(&values.0)
            .map(|(factor, &value)| real(factor) * value as f64);
        let floors = parts.divisions.iter().enumerate().filter(|(_, factor)| **factor != 0);
        let floors = floors
            .map(|(at, factor)| Ok((real(factor), Form::new(&function.division(at), values)?)));
        Ok(Form {
            slopes: parts.inputs.iter().map(real).collect(),
            floors: floors.collect::<Result<_>>()?,
            constant: real(&parts.constant) + sizes.sum::<f64>(),
        })
    }

    fn over(&self, instances: &[Interval]) -> Interval {
        let floors = self.floors.iter().map(|(factor, inner)| {
            let Interval { first, last } = inner.over(instances);
            (*factor, Interval { first: first.floor(), last: last.floor() })
        });
        let terms = self.slopes.iter().copied().zip(instances.iter().copied()).chain(floors);
        terms.fold(Interval { first: self.constant, last: self.constant }, |sum, (factor, term)| {
            let (a, b) = (factor * term.first, factor * term.last);
            Interval { first: sum.first + a.min(b), last: sum.last + a.max(b) }
        })
    }

    fn involves(&self, iterator: usize) -> bool {
        self.slopes[iterator] != 0.0
            || self.floors.iter().any(|(_, inner)| inner.involves(iterator))
    }

    /// The share of its range that the function's values cover, counting gaps below `grain` as
    /// covered, and their remainder modulo the least step that leaves gaps.
    fn coverage(&self, instances: &[Interval], side: Interval, grain: f64) -> (f64, f64) {
        if !self.floors.is_empty() || self.slopes.iter().all(|slope| slope.abs() <= grain) {
            return (1.0, 0.0);
        }
        let terms = self.slopes.iter().map(|slope| slope.abs()).zip(instances);
        let (mut run, mut runs, mut phase) = (grain, 1.0, None);
        for (step, values) in terms.sorted_by(|a, b| a.0.total_cmp(&b.0)) {
            if step <= run || values.length() == 1.0 {
                run += step * (values.length() - 1.0);
            } else {
                runs *= values.length();
                phase.get_or_insert((side.first.rem_euclid(step) / grain).floor());
            }
        }
        ((run * runs / (side.length() + grain - 1.0)).min(1.0), phase.unwrap_or(0.0))
    }
}

enum Coordinate {
    /// With its whole range, where the form alone would overstate that.
    Affine(Form, Option<Interval>),
    /// One element of this range, which data chooses.
    Anywhere(Interval),
    /// All of this range, as when a helper reads a row.
    Throughout(Interval),
}

/// Where an access goes while a promotion holds its elements.
pub struct Detour {
    /// The promotion's node.
    pub node: usize,
    /// None for registers.
    pub store: Option<usize>,
}

pub struct Touch {
    pub array: ArrayId,
    /// None for a scalar, which stays in a register.
    pub store: Option<usize>,
    pub detour: Option<Detour>,
    pub reads: bool,
    pub writes: bool,
    pub element_bytes: f64,
    coordinates: Vec<Coordinate>,
}

impl Touch {
    /// The store that the leaf itself accesses.
    pub fn nearest_store(&self) -> Option<usize> {
        self.detour.as_ref().map_or(self.store, |detour| detour.store)
    }

    /// The elements that `count` instances in a box reach. A line holds `per_line` of them.
    pub fn patch(&self, instances: &[Interval], count: f64, per_line: f64) -> Patch {
        let mut patch =
            Patch { sides: Vec::with_capacity(self.coordinates.len()), fill: 1.0, phase: 0.0 };
        let (mut elements, mut ranges, mut is_scattered) = (1.0, 1.0, false);
        for (at, coordinate) in self.coordinates.iter().enumerate() {
            let side = match coordinate {
                Coordinate::Affine(form, whole) => {
                    let side = form.over(instances);
                    let side = whole.filter(|whole| whole.length() < side.length()).unwrap_or(side);
                    let grain =
                        if at + 1 == self.coordinates.len() { per_line.max(1.0) } else { 1.0 };
                    let (share, phase) = form.coverage(instances, side, grain);
                    (patch.fill, patch.phase) = (patch.fill * share, patch.phase * 64.0 + phase);
                    side
                }
                Coordinate::Anywhere(whole) => {
                    is_scattered = true;
                    *whole
                }
                Coordinate::Throughout(whole) => {
                    ranges *= whole.length();
                    *whole
                }
            };
            elements *= side.length();
            patch.sides.push(side);
        }
        let involves = |iterator: usize| {
            self.coordinates
                .iter()
                .any(|it| matches!(it, Coordinate::Affine(form, _) if form.involves(iterator)))
        };
        let involved = (0..instances.len()).filter(|&at| is_scattered || involves(at));
        let distinct: f64 = involved.map(|at| instances[at].length()).product();
        let present = (count / distinct).min(1.0);
        let line = patch.sides.last().map_or(1.0, |side| side.length().min(per_line).max(1.0));
        let one_line_each = distinct * present * ranges * line / elements;
        patch.fill = (patch.fill * if present < THIN { 1.0 } else { present }).min(one_line_each);
        patch
    }
}

/// The stores of a plan, each made when an access first goes to it.
pub struct Stores<'a> {
    values: &'a Values,
    line_bytes: f64,
    /// By the node that declares it, and its array.
    known: BTreeMap<(Option<usize>, ArrayId), usize>,
    pub all: Vec<Store>,
}

impl<'a> Stores<'a> {
    pub fn new(values: &'a Values, line_bytes: f64) -> Stores<'a> {
        Stores { values, line_bytes, known: BTreeMap::new(), all: Vec::new() }
    }

    pub fn touch(&mut self, site: &Site, index: usize) -> Result<Touch> {
        let access = &site.statement().accesses[index];
        let (mut holder, mut detour) = (None, None);
        for Holder { height, extents, is_promotion } in holders(site, index) {
            let node = site.path[height].id;
            if is_promotion {
                detour =
                    Some(Detour { node, store: self.store(site, access, Some((node, extents)))? });
            } else {
                holder = Some((node, extents));
            }
        }
        let array = site.scop.array(access.array);
        Ok(Touch {
            array: access.array,
            store: self.store(site, access, holder)?,
            detour,
            reads: access.reads,
            writes: access.writes,
            element_bytes: element_bytes(array),
            coordinates: (0..array.rank)
                .map(|at| self.coordinate(site, access, at))
                .try_collect()?,
        })
    }

    /// `holder` is the node and the extents of a buffer or promotion; without one, the array is at home.
    fn store(
        &mut self,
        site: &Site,
        access: &Access,
        holder: Option<(usize, &[PwAff])>,
    ) -> Result<Option<usize>> {
        let (array, key) =
            (site.scop.array(access.array), (holder.map(|(node, _)| node), access.array));
        if holder.map_or(array.rank, |(_, extents)| extents.len()) == 0 {
            return Ok(None);
        }
        if !self.known.contains_key(&key) {
            let per_line = self.line_bytes / element_bytes(array).max(1.0);
            let layout = match holder {
                Some((_, extents)) => {
                    Layout::Dense((self.values.product(extents)? / per_line).ceil())
                }
                None => Layout::Rows(self.row_lengths(array)?),
            };
            self.known.insert(key, self.all.len());
            self.all.push(Store { per_line, layout });
        }
        Ok(Some(self.known[&key]))
    }

    /// The length of each coordinate in memory, infinite where unknown. A flat subscript tells it by
    /// its strides.
    fn row_lengths(&self, array: &Array) -> Result<Vec<f64>> {
        let size = |stride: &Stride| {
            let factors = stride.parameters.iter().map(|&at| self.values.0[at] as f64);
            (stride.constant as f64 * factors.product::<f64>()).abs().max(1.0)
        };
        let mut flat = Vec::new();
        for strides in array.home.iter().flat_map(Home::brackets) {
            let inner = strides.iter().map(size).tuple_windows().map(|(a, b)| Some(a / b));
            flat.extend([None].into_iter().chain(inner));
        }
        let lengths = array.extents.iter().zip(flat.into_iter().chain(std::iter::repeat(None)));
        let length = |lengths: (&Option<PwAff>, _)| match lengths {
            (_, Some(flat)) => Ok(flat),
            (Some(declared), None) => Ok(self.values.of(declared)? as f64),
            (None, None) => Ok(f64::INFINITY),
        };
        lengths.map(length).collect()
    }

    fn coordinate(&self, site: &Site, access: &Access, at: usize) -> Result<Coordinate> {
        let array = site.scop.array(access.array);
        let reach = |instances: &Set| {
            Interval::of(
                &self.values.bind(&access.relation.intersect_domain(instances)).range(),
                at,
            )
        };
        let whole = || -> Result<Interval> {
            let declared =
                array.extents[at].as_ref().map(|extent| self.values.of(extent)).transpose()?;
            let last = (declared.unwrap_or(TYPICAL_SIZE).max(1) - 1) as f64;
            Ok(reach(&site.statement().domain)?.unwrap_or(Interval { first: 0.0, last }))
        };
        let subscript = access.subscripts.get(at).filter(|_| access.subscripts.len() == array.rank);
        let mut pieces = match subscript {
            Some(Subscript::Affine(function)) => function.pieces()?,
            Some(Subscript::Dynamic(_)) => return Ok(Coordinate::Anywhere(whole()?)),
            Some(Subscript::Opaque) | None => Vec::new(),
        };
        // The piece that reaches furthest speaks for those at the borders.
        if pieces.len() > 1 {
            let lengths: Vec<_> = pieces.iter().map(|(set, _)| reach(set)).try_collect()?;
            let lengths = lengths.into_iter().map(|it| it.map_or(0.0, Interval::length));
            pieces.swap(0, lengths.position_max_by(f64::total_cmp).unwrap_or(0));
        }
        let Some((_, function)) = pieces.first() else {
            return Ok(Coordinate::Throughout(whole()?));
        };
        let form = Form::new(function, self.values)?;
        let whole = (!form.floors.is_empty()).then(whole).transpose()?;
        Ok(Coordinate::Affine(form, whole))
    }
}
