//! Sizes at which a region may be called, from tiny to large and from square to thin.
//!
//! A *size* is the length of one of the region's loops, as a function of its parameters. Each size has
//! a parameter of its own that sets it. The other parameters keep their typical values.

use super::sizes::{self, Extent};
use super::time::Numeric;
use super::values::Values;
use crate::loops::Indexer;
use crate::model::scop::Scop;
use crate::target::thresholds::{LARGEST_FOLDED_MACRO, TYPICAL_SIZE};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use polyloom_isl::{Aff, PwAff, Result};
use std::collections::BTreeMap;

/// The points for each size that varies, and the most in all.
const POINTS_PER_SIZE: usize = 42;
const MOST_POINTS: usize = 126;
/// A usual window has from 2 up to 2^5 iterations.
const WINDOW_BITS: f64 = 4.0;
/// Their square roots step evenly through the unit cube.
const PRIMES: [f64; 10] = [2.0, 3.0, 5.0, 7.0, 11.0, 13.0, 17.0, 19.0, 23.0, 29.0];

pub struct Grid {
    /// The sides of the heaviest nest, outermost first, and then any other sizes.
    pub sizes: Vec<Size>,
    /// How many sides that nest has.
    pub sides: usize,
    /// The values of the parameters at each point.
    pub points: Vec<Vec<f64>>,
    pub typical: Vec<f64>,
    /// A point that a profile has seen.
    pub real: Option<usize>,
    /// For each parameter, a number that it shares with those that vary along with it.
    kin: Vec<usize>,
    /// The parameters that are small at most points.
    windows: Vec<usize>,
}

pub struct Size {
    pub formula: PwAff,
    pub value: Numeric,
    /// The parameter that sets it, unless an earlier size has that.
    pub driver: Option<Driver>,
}

pub struct Driver {
    pub parameter: usize,
    slope: f64,
    /// The greatest value that the model allows.
    most: f64,
    /// The value in this build, if it is a macro.
    known: Option<f64>,
}

impl Grid {
    /// Macros keep their values if they `are_final`, and otherwise at every other point.
    /// The stages of a pipeline have images of one size, whichever parameters tell that.
    pub fn new(scop: &Scop, are_final: bool, is_pipeline: bool) -> Result<Grid> {
        let typical = Values::choose(scop, &[])?.0.numbers();
        let mut nests = sizes::boxes(scop, scop.statements.iter().map(|it| &it.domain))?;
        nests.iter_mut().try_for_each(|it| tell_apart(it))?;
        nests.sort_by_key(|it| std::cmp::Reverse(sizes::volume(it)));
        let sides = nests.first().map_or(0, Vec::len);
        let kin = if is_pipeline { kin(scop)? } else { (0..typical.len()).collect() };
        let is_open = |at: &usize| scop.parameters[*at].known_value.is_none();
        let windows = super::windows::parameters(scop)?.into_iter().filter(is_open).collect();
        let mut grid = Grid {
            sizes: Vec::new(),
            sides,
            points: Vec::new(),
            typical,
            real: None,
            kin,
            windows,
        };
        for (at, extent) in nests.iter().flatten().enumerate() {
            let size = grid.size(scop, extent, are_final)?;
            grid.sizes.extend(Some(size).filter(|it| at < sides || it.driver.is_some()));
        }
        let count = (grid.drivers().count() * POINTS_PER_SIZE).clamp(1, MOST_POINTS);
        grid.points = (0..count).map(|number| grid.point(number)).collect();
        Ok(grid)
    }

    /// Adds the sizes of a real run, as often as makes them decide, if they set any of the region's.
    pub fn favour(&mut self, scop: &Scop, seen: &BTreeMap<String, i64>) {
        let value = |at: usize| seen.get(&scop.parameters[at].name).map(|&it| it as f64);
        if self.drivers().any(|(_, it)| value(it.parameter).is_some()) {
            let point =
                self.typical.iter().enumerate().map(|(at, usual)| value(at).unwrap_or(*usual));
            self.real = Some(self.points.len());
            self.points.extend(vec![point.collect(); self.points.len()]);
        }
    }

    pub fn drivers(&self) -> impl Iterator<Item = (&Size, &Driver)> {
        self.sizes.iter().filter_map(|it| Some((it, it.driver.as_ref()?)))
    }

    fn size(&self, scop: &Scop, extent: &Extent, are_final: bool) -> Result<Size> {
        let indexer = Indexer::named(scop);
        let value = Numeric::new(&indexer.affine(&extent.formula)?, &indexer.parameters);
        let slope = |parameter: usize| {
            let mut later = self.typical.clone();
            later[parameter] += 1024.0;
            (value.at(&later) - value.at(&self.typical)) / 1024.0
        };
        let growing = (0..scop.parameters.len()).filter(|&it| slope(it) > 0.0).collect_vec();
        let is_new = self
            .drivers()
            .all(|(_, it)| growing.iter().all(|&own| self.kin[own] != self.kin[it.parameter]));
        let may_vary = |&it: &usize| {
            scop.parameters[it].known_value.is_none_or(|it| !are_final && it > LARGEST_FOLDED_MACRO)
        };
        let has_room = self.drivers().count() + 2 < PRIMES.len();
        let driver = growing.into_iter().find(may_vary).filter(|_| is_new && has_room);
        let driver = driver.map(|parameter| {
            let values =
                scop.space.parameter(parameter).to_piecewise().intersect_params(&scop.context);
            let most = values.max_value().integer()?.map_or(f64::INFINITY, |it| it as f64);
            let known = scop.parameters[parameter].known_value.map(|it| it as f64);
            Ok(Driver { parameter, slope: slope(parameter), most, known })
        });
        let driver: Option<Result<Driver>> = driver;
        Ok(Size { formula: extent.formula.to_piecewise(), value, driver: driver.transpose()? })
    }

    /// The work of the heaviest nest is spread evenly over its orders of magnitude. At a third of
    /// the points the sizes are alike, at another any may be small, and at the rest one is thin.
    fn point(&self, number: usize) -> Vec<f64> {
        let unit = |axis: usize| (number as f64 * PRIMES[axis].sqrt()).fract();
        let count = self.drivers().count();
        let thin = (number % 3 == 2 && count > 1).then(|| number / 3 % count);
        let weight = |at: usize| match number % 3 {
            1 => unit(at + 2) + 0.01,
            _ => 0.7 + 0.3 * unit(at + 2),
        };
        let at_scale = |scale: f64| {
            let mut point = self.typical.clone();
            let windows = if number % 7 == 6 { &[] } else { &self.windows[..] };
            windows.iter().for_each(|&at| {
                point[at] = (1.0 + WINDOW_BITS * unit(PRIMES.len() - 1)).exp2().round()
            });
            for (at, (size, driver)) in self.drivers().enumerate() {
                if windows.contains(&driver.parameter) && size.value.at(&point) >= 1.0 {
                    continue;
                }
                let bits =
                    if thin == Some(at) { 5.0 * unit(1).powi(2) } else { scale * weight(at) };
                let wanted = bits.exp2().round();
                let value =
                    point[driver.parameter] + (wanted - size.value.at(&point)) / driver.slope;
                let known = driver.known.filter(|_| number.is_multiple_of(2));
                point[driver.parameter] = known.unwrap_or(value.round().min(driver.most));
                let change = point[driver.parameter] - self.typical[driver.parameter];
                for other in self.kin.iter().positions(|&it| it == self.kin[driver.parameter]) {
                    if other != driver.parameter {
                        point[other] = (self.typical[other] + change).max(0.0);
                    }
                }
            }
            point
        };
        // The first few are tiny, so that every plan gets a test that shuts such calls out.
        let most = 21.0 + 3.0 * self.sides.min(4) as f64;
        let bits = if number < 6 { number as f64 + 0.5 } else { 6.0 + unit(0) * (most - 6.0) };
        let heaviest = (0..count).map(weight).fold(0.0, f64::max);
        let (mut low, mut high) = (0.0, 25.0 / heaviest.max(0.01));
        for _ in 0..12 {
            let middle = (low + high) / 2.0;
            let point = at_scale(middle);
            let work: f64 =
                self.sizes[..self.sides].iter().map(|it| it.value.at(&point).max(1.0)).product();
            *if work.log2() < bits { &mut low } else { &mut high } = middle;
        }
        at_scale(low)
    }
}

/// Gives a side that looks like an inner one another of its forms, if that has a parameter which no
/// side has. Under `i < n` and `i <= j < m`, both would be `m`, and `n` would never vary.
fn tell_apart(sides: &mut [Extent]) -> Result<()> {
    let named = |form: &Aff| -> Result<Vec<usize>> {
        Ok(form.coefficients()?.parameters.iter().positions(|&it| it > 0).collect())
    };
    for at in 0..sides.len() {
        if sides[at].forms.piece_count()? < 2 {
            continue;
        }
        let all: Vec<Vec<usize>> = sides.iter().map(|it| named(&it.formula)).try_collect()?;
        if all[at].is_empty() || !all[at + 1..].contains(&all[at]) {
            continue;
        }
        for (_, form) in sides[at].forms.pieces()? {
            if matches!(named(&form)?[..], [only] if !all.concat().contains(&only)) {
                sides[at].formula = form;
                break;
            }
        }
    }
    Ok(())
}

/// Joins the parameters that end loops along one coordinate of an image, unless the model bounds them.
fn kin(scop: &Scop) -> Result<Vec<usize>> {
    let (count, mut first) = (scop.parameters.len(), BTreeMap::new());
    let mut sets = UnionFind::new(count);
    let is_open = |at: usize| {
        let values = scop.space.parameter(at).to_piecewise().intersect_params(&scop.context);
        Ok(values.max_value().integer()?.is_none_or(|most| most > TYPICAL_SIZE))
    };
    let are_open: Vec<bool> = (0..count).map(is_open).collect::<Result<_>>()?;
    for statement in &scop.statements {
        let bounds = statement.domain.remove_divs().simple_hull().relaxation()?.inequalities;
        let end = |iterator: usize| {
            let upper = bounds.iter().filter(|row| row[1 + count + iterator] == -1);
            let named = upper.flat_map(|row| (0..count).filter(|&at| row[1 + at] == 1));
            named.filter(|&at| are_open[at]).exactly_one().ok()
        };
        for access in statement.accesses.iter().filter(|it| it.subscripts.len() > 1) {
            for (at, subscript) in access.subscripts.iter().enumerate() {
                let Some(subscript) = subscript.as_affine() else { continue };
                for (_, piece) in subscript.pieces()? {
                    let slopes = piece.coefficients()?.inputs;
                    if let Some(parameter) = slopes.iter().rposition(|&it| it == 1).and_then(end) {
                        sets.union(
                            *first.entry((access.array, at)).or_insert(parameter),
                            parameter,
                        );
                    }
                }
            }
        }
    }
    Ok(sets.into_labeling())
}
