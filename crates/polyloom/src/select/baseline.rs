//! The user's loops, priced at the sizes of the model that is planned.
//!
//! That model may be of the region's canonical form, which lacks the user's tiles and unrolling.
//! A plan has to beat what the user wrote, so that is then modelled too.

use super::AnalysedRegion;
use super::candidate::Candidate;
use super::pricing::IsTaken;
use super::stop::Stop;
use crate::cost::sizes;
use crate::cost::time::{Profile, Role, Time};
use crate::deps::{self, Dependences};
use crate::diag::Span;
use crate::model::scop::{Parameter, Scop};
use crate::target::machine::Machine;
use crate::target::thresholds::USUAL_CHANNELS;
use crate::{codegen, model};
use itertools::Itertools;
use polyloom_isl::Dim;
use std::collections::BTreeSet;
use std::rc::Rc;

pub struct Baseline {
    /// Of the planned model, in its own order.
    plain: Profile,
    /// Of the user's loops, if they differ, with the place of each parameter among the planned model's.
    written: Option<(Profile, Vec<usize>)>,
    products: Vec<Product>,
    /// Whether a size is a product whose factors do not follow it, since they count in their own right.
    has_loose_product: bool,
    /// The parameters of the user's loops that count channels.
    channels: Vec<usize>,
}

/// Two loops that the planned model has collapsed. Only their product is among its sizes.
struct Product {
    whole: usize,
    factors: Vec<usize>,
}

impl Baseline {
    pub fn new(
        region: &AnalysedRegion,
        machine: &Machine,
        is_taken: IsTaken,
    ) -> Result<Baseline, Stop> {
        let profile = |scop: &Scop, dependences: &Dependences| -> Result<Profile, Stop> {
            let plan = Candidate::as_written(scop, dependences)?.plan;
            Ok(Profile::new(
                scop,
                &codegen::draft(scop, &plan, is_taken)?,
                machine,
                Role::Original,
            )?)
        };
        let mut channels = Vec::new();
        let written = region.scop.region.obligations.baseline.as_ref().map(|tree| {
            let scop = model::build(Rc::clone(tree))?;
            channels = channel_counts(&scop, &region.scop.region.obligations.channels)?;
            let places = scop.parameters.iter().map(|it| place_in(&region.scop, it));
            let places = places.collect::<Result<_, _>>()?;
            Ok::<_, Stop>((profile(&scop, &deps::analyse(&scop)?)?, places))
        });
        let (products, loose) = products(&region.scop)
            .into_iter()
            .partition::<Vec<_>, _>(|it| !it.factors.iter().any(|&at| is_size(&region.scop, at)));
        Ok(Baseline {
            written: written.transpose()?,
            channels,
            products,
            has_loose_product: !loose.is_empty(),
            plain: profile(&region.scop, &region.dependences)?,
        })
    }

    pub fn has_threads(&self) -> bool {
        self.written.as_ref().map_or(&self.plain, |it| &it.0).has_threads
    }

    pub fn time(&self, values: &[f64], threads: u32) -> Time {
        let mut time = self.plain.time(values, threads);
        if let Some((profile, places)) = &self.written {
            // The statements stay the plain model's, since a plan's are compared with them.
            let mut values = values.to_vec();
            for Product { whole, factors } in &self.products {
                let lengths = [values[*whole]].into_iter().chain(std::iter::repeat(1.0));
                factors.iter().rev().zip(lengths).for_each(|(&at, length)| values[at] = length);
            }
            let mut own: Vec<f64> = places.iter().map(|&at| values[at]).collect();
            self.channels.iter().for_each(|&at| own[at] = USUAL_CHANNELS);
            let written = profile.time(&own, threads);
            let has_same_sizes = self.channels.is_empty() && !self.has_loose_product;
            time.counts = if has_same_sizes { written.counts } else { written.scaled_to(&time) };
        }
        time
    }
}

/// The parameters in the lengths of these loops.
fn channel_counts(scop: &Scop, loops: &BTreeSet<Span>) -> Result<Vec<usize>, Stop> {
    let mut found = Vec::new();
    for statement in &scop.statements {
        for at in statement.loops.iter().positions(|it| loops.contains(&it.span)) {
            let counter = statement.domain.space().coordinate(at);
            let Some(extent) = sizes::extent(scop, &statement.domain, &counter)? else { continue };
            found.extend(extent.formula.coefficients()?.parameters.iter().positions(|&it| it != 0));
        }
    }
    Ok(found)
}

fn is_size(scop: &Scop, at: usize) -> bool {
    scop.statements.iter().any(|it| it.domain.involves_dims(Dim::Param, at, 1) != Ok(false))
}

fn products(scop: &Scop) -> Vec<Product> {
    let place = |name: &String| scop.parameters.iter().position(|it| it.name == *name);
    let product = |whole: usize| {
        let factors: Vec<usize> =
            scop.parameters[whole].factors.iter().map(place).collect::<Option<_>>()?;
        (!factors.is_empty() && is_size(scop, whole)).then_some(Product { whole, factors })
    };
    (0..scop.parameters.len()).filter_map(product).collect()
}

fn place_in(scop: &Scop, parameter: &Parameter) -> Result<usize, Stop> {
    let place = scop.parameters.iter().position(|it| it.name == parameter.name);
    place
        .ok_or_else(|| Stop::NoSchedule(format!("`{}` has no value to compare at", parameter.name)))
}
