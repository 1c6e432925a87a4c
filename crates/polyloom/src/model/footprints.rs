//! The ranges of memory that a region touches through one variable or pointer.

use super::Result;
use super::arrays::Strided;
use super::assumptions::{Assumption, Footprint, Indices, Pass, Term};
use super::offsets::{Offset, Slack};
use super::owners::{Owner, Use};
use super::passes::Passes;
use super::polynomial::{Monomial, Polynomial};
use super::scop::{ArrayId, Stride};
use super::sets;
use super::touches::Touch;
use super::walker::Walker;
use crate::diag::Span;
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Set};
use std::collections::BTreeMap;

/// A stride, as a constant times a monomial.
type Unit = (i64, Monomial);

/// What the uses in one footprint share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Form {
    base: Vec<String>,
    strides: Vec<Unit>,
    /// Any array of indices, with its stride.
    read: Option<(ArrayId, Pass, Unit)>,
}

/// What the uses of one form come to.
#[derive(Default)]
struct Extent {
    /// For each stride, a row followed by what the stride is multiplied by.
    ranges: Vec<Set>,
    indices: Option<Indices>,
}

/// Why an owner's extent cannot be computed before the region.
#[derive(Clone, Copy)]
pub enum Unknown {
    Elements(Span),
    Rows(Span),
    Pointer(Span),
}

impl Walker<'_> {
    /// An owner's footprints: one for each form of its subscripts.
    pub fn footprints(
        &mut self,
        id: usize,
        owner: &Owner,
        touches: &[Use],
        passes: &Passes,
        assumptions: &mut Vec<Assumption>,
    ) -> Result<std::result::Result<Vec<Footprint>, Unknown>> {
        let whole = owner.footprint(id)?;
        if owner.is_whole {
            return Ok(Ok(vec![whole]));
        }
        let forms = self.forms(owner, passes);
        let forms = match forms.and_then(|it| self.check_bases(owner, touches).map(|()| it)) {
            Ok(found) => found,
            Err(unknown) => return Ok(Err(unknown)),
        };
        let mut footprints = Vec::new();
        for (Form { base, strides, read }, Extent { ranges, indices }) in forms {
            let rows = ranges[0].project_out(Dim::Set, base.len() - 1, 1).coalesce();
            let mut stride = |(constant, monomial): &Unit| -> Result<Stride> {
                assumptions.extend(self.not_negative(monomial, &rows.params())?);
                Ok(self.parameters.stride(*constant, monomial)?)
            };
            let mut terms = Vec::new();
            for (unit, range) in strides.iter().zip(&ranges) {
                terms.push(Term { stride: stride(unit)?, range: range.split_at(base.len() - 1) });
            }
            let indices = indices.zip(read.map(|(.., unit)| stride(&unit)).transpose()?);
            footprints.push(Footprint { base, rows, elements: Some(terms), indices, ..whole });
        }
        Ok(Ok(footprints))
    }

    fn forms(
        &mut self,
        owner: &Owner,
        passes: &Passes,
    ) -> std::result::Result<BTreeMap<Form, Extent>, Unknown> {
        let mut forms: BTreeMap<Form, Extent> = BTreeMap::new();
        for used in &owner.uses {
            let (row, touch) = (self.row(used)?, used.touch);
            let index = used.offset().and_then(Offset::index).filter(|_| !owner.in_table);
            let indices = index.and_then(|index| Some((passes.over(index)?, &index.stride)));
            let ends = ends(used, indices.is_some(), owner.in_table);
            for end in ends.ok_or(Unknown::Elements(touch.span))? {
                let form = Form {
                    base: self.base(touch, used.link.unwrap_or(0)).0,
                    strides: end.iter().map(|(stride, _)| stride.clone()).collect(),
                    read: indices
                        .as_ref()
                        .map(|(at, stride)| (at.array, at.pass, (*stride).clone())),
                };
                let extent = forms.entry(form).or_default();
                if let Some((indices, _)) = &indices {
                    let all = extent.indices.get_or_insert_with(|| indices.clone());
                    all.elements = all.elements.union(&indices.elements).coalesce();
                }
                for (level, (_, value)) in end.iter().enumerate() {
                    let image = image(touch, row.iter().chain([value]));
                    match extent.ranges.get_mut(level) {
                        Some(range) => *range = range.union(&image).coalesce(),
                        None => extent.ranges.push(image),
                    }
                }
            }
        }
        if owner.in_table && owner.written && forms.len() > 1 {
            return Err(Unknown::Rows(owner.uses[0].touch.span));
        }
        Ok(forms)
    }

    /// Checks that each base can be loaded wherever it is used. The original may never load a pointer
    /// that it follows only if data says so, and then what holds that pointer need not exist.
    fn check_bases(&mut self, owner: &Owner, touches: &[Use]) -> std::result::Result<(), Unknown> {
        let (mut certain, mut doubtful): (BTreeMap<Vec<String>, Set>, Vec<_>) = Default::default();
        let stores = touches.iter().map(|used| used.touch).filter(|it| it.writes).collect_vec();
        for used in owner.uses.iter().filter(|used| used.link > Some(0)) {
            if self.may_be_redirected(&used.touch.place, used.link.unwrap_or(0), &stores) {
                return Err(Unknown::Pointer(used.touch.span));
            }
            let (base, holder) = self.base(used.touch, used.link.unwrap_or(0));
            let rows = image(used.touch, &self.row(used)?);
            if used.touch.doubtful {
                doubtful.push((base, holder.last().cloned(), rows, used.touch.span));
            } else {
                let all = certain.entry(base).or_insert_with(|| rows.clone());
                *all = all.union(&rows).coalesce();
            }
        }
        for (base, holder, rows, span) in doubtful {
            let is_loaded = certain.get(&base).is_some_and(|all| rows.is_subset(all) == Ok(true));
            let is_held = || holder.is_none_or(|it| self.is_followed(&it, &rows.params(), touches));
            if !is_loaded && base.len() > 1 {
                return Err(Unknown::Rows(span));
            } else if !is_loaded && !is_held() {
                return Err(Unknown::Pointer(span));
            }
        }
        Ok(())
    }

    /// Whether the original is certain to access a pointer's target at these parameters.
    fn is_followed(&self, pointer: &String, reached: &Set, touches: &[Use]) -> bool {
        let certain = touches.iter().map(|used| used.touch).filter(|touch| {
            !touch.doubtful && self.base(touch, touch.place.links.len()).1.contains(pointer)
        });
        let rest = certain.fold(reached.clone(), |rest, it| rest.subtract(&it.domain.params()));
        self.parameters.possible(&rest).is_empty() == Ok(true)
    }

    /// The subscripts that lead to the pointer that a use follows.
    fn row(&mut self, used: &Use) -> std::result::Result<Vec<PwAff>, Unknown> {
        let links = used.touch.place.links[..used.link.unwrap_or(0)].iter();
        let offsets = links.flat_map(|link| &link.offset).filter(|offset| !offset.implied);
        let row: Option<_> = offsets.map(|offset| self.affine(offset.exact()?)).collect();
        row.ok_or(Unknown::Rows(used.touch.span))
    }
}

/// The tuples of values that the functions take where a touch may happen.
fn image<'a>(touch: &Touch, functions: impl IntoIterator<Item = &'a PwAff>) -> Set {
    sets::product(&touch.domain, functions.into_iter().map(PwAff::to_map)).range()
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
    let zero = sets::constant(&used.touch.domain, 0);
    let strided = |end: &Polynomial| {
        let sources = if same { &ends[..] } else { std::slice::from_ref(end) };
        let monomials = sources.iter().flat_map(|end| end.products.keys()).sorted().dedup();
        let products = monomials.map(|it| (it.clone(), end.products.get(it).unwrap_or(&zero)));
        let terms = products.chain([(Vec::new(), &end.affine)]);
        terms.map(|(monomial, by)| ((1, monomial), by.clone())).collect()
    };
    Some(ends.iter().map(strided).collect())
}
