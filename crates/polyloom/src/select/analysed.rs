//! The model that is planned: the region's own, or one that a rewrite made of it.

use super::lowering;
use super::stop::Stop;
use crate::deps::{self, Dependences};
use crate::model::scop::Scop;
use crate::options::Goal;
use crate::schedule::original;
use crate::schedule::periodic::{self, Cut};
use crate::transform::Group;
use crate::transform::recipes::pipeline::Fusion;
use crate::transform::recipes::product;
use crate::transform::storage::{self, Expansion};
use std::borrow::Cow;

/// Folding multiplies the statements, and more than these would take too long to plan.
const MOST_TO_FOLD: usize = 4;

/// A model and its dependences.
pub struct Analysed<'a> {
    pub scop: Cow<'a, Scop>,
    pub dependences: Cow<'a, Dependences>,
}

impl<'a> Analysed<'a> {
    pub fn unchanged(scop: &'a Scop, dependences: &'a Dependences) -> Analysed<'a> {
        Analysed { scop: Cow::Borrowed(scop), dependences: Cow::Borrowed(dependences) }
    }

    fn of(scop: Scop) -> Result<Analysed<'a>, Stop> {
        Ok(Analysed { dependences: Cow::Owned(deps::analyse(&scop)?), scop: Cow::Owned(scop) })
    }

    /// The model without the false dependences that other storage can remove.
    pub fn expanded(
        scop: &'a Scop,
        dependences: &'a Dependences,
        goal: Goal,
    ) -> Result<Analysed<'a>, Stop> {
        let has_product = product::has_product(scop)?;
        let how = if has_product && goal == Goal::Speed {
            Expansion::Coalesce
        } else {
            Expansion::Privatize
        };
        Analysed::unchanged(scop, dependences).changed(storage::expand(scop, dependences, how)?)
    }

    /// Whether an outermost loop of the text steps a stencil through time.
    pub fn has_stencil(&self) -> Result<bool, Stop> {
        Ok(lowering::has_stencil(&self.as_written())?)
    }

    /// Whether most of the work, in the order of the text, is filters with short windows.
    pub fn is_filters(&self) -> Result<bool, Stop> {
        Ok(lowering::is_mostly_filters(&self.as_written())?)
    }

    /// Whether it is a pipeline that fusion by rows contracts, `wholly` or in part, and fusion in
    /// every dimension may not.
    pub fn needs_rows(&self, wholly: bool) -> Result<bool, Stop> {
        let fusion = Fusion::find(&self.scop, &self.dependences)?;
        let fusion = fusion.filter(|it| it.rings_an_image && !(wholly && it.keeps_an_image));
        Ok(fusion.map_or(Ok(false), |it| it.reshapes())?)
    }

    /// The model with the bounds on its windows that a fusion needs, if it needs any.
    pub fn bounded(fusion: &Fusion) -> Result<Option<Analysed<'a>>, Stop> {
        let owned = |(scop, dependences)| Analysed {
            scop: Cow::Owned(scop),
            dependences: Cow::Owned(dependences),
        };
        Ok(fusion.bounded()?.map(owned))
    }

    /// Likewise for its own fusion by rows.
    pub fn with_bounded_windows(&self) -> Result<Option<Analysed<'a>>, Stop> {
        Fusion::find(&self.scop, &self.dependences)?.map_or(Ok(None), |it| Analysed::bounded(&it))
    }

    fn as_written(&self) -> Group<'_> {
        Group::new(&self.scop, &self.dependences, &original::schedule(&self.scop))
    }

    /// The model with its periodic stencils cut in halves, if they can then be tiled in time.
    pub fn folded(&self, which: Cut) -> Result<Option<Analysed<'a>>, Stop> {
        if self.scop.statements.len() > MOST_TO_FOLD {
            return Ok(None);
        }
        let Some((scop, dependences)) = periodic::split(&self.scop, &self.dependences, which)?
        else {
            return Ok(None);
        };
        let folded = Analysed { scop: Cow::Owned(scop), dependences: Cow::Owned(dependences) };
        Ok(folded.has_stencil()?.then_some(folded))
    }

    /// The model that a rewrite gave, or this one if it gave none.
    pub fn changed(self, scop: Option<Scop>) -> Result<Analysed<'a>, Stop> {
        scop.map_or(Ok(self), Analysed::of)
    }
}
