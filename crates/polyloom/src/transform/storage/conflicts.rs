//! The pairs of elements that must not share a cell.

use crate::deps::{Dependences, writes_last};
use crate::plan::{Node, Promotion};
use crate::timeline::{Use, lifetimes, non_empty_part, together};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result, Set};

/// The differences, in either direction, between an element that `writer` writes and those that
/// conflict with it during one execution of a scope at `depth` around `uses`.
pub fn of_write(
    writer: &Use,
    uses: &[Use],
    dependences: &Dependences,
    depth: usize,
) -> Result<Set> {
    let site = writer.site;
    let mut pairs: Vec<Map> = Vec::new();
    let mut add = |times: &Map, other: &Use| {
        pairs.push(writer.elements.reverse().apply_range(times).apply_range(&other.elements));
    };
    for (reader, lifetime) in lifetimes(writer, uses, dependences.flow(), depth) {
        let lifetime = site.preceding(&lifetime, reader, depth)?;
        if lifetime.plain_is_empty()? {
            continue;
        }
        for other in uses.iter().filter(|one| one.access.writes) {
            let before_read = other.site.preceding(&other.site.all_pairs(reader), reader, depth)?;
            let in_time = lifetime.apply_range(&before_read.reverse());
            add(&site.preceding(&in_time, other.site, depth)?, other);
        }
    }
    for other in uses {
        let times = site.all_pairs(other.site);
        add(&site.concurrent(&times, other.site, depth)?, other);
        let at_once = other.id == writer.id || !writes_last(site.statement());
        if other.site.id() == site.id() && at_once {
            add(&together(&times, site.depth()), other);
        }
    }
    differences(writer, &pairs)
}

fn differences(one: &Use, pairs: &[Map]) -> Result<Set> {
    let mut all = one.elements.space().range().empty();
    for pairs in pairs {
        all = all.union(&non_empty_part(pairs)?.deltas());
    }
    all.coalesce().checked()
}

/// The promotions of the array of `uses` around them, each with its number and depth.
pub fn promotions<'a>(uses: &[Use<'a>]) -> Vec<(usize, usize, &'a Promotion)> {
    let around = uses.iter().flat_map(|one| {
        one.site.path.iter().filter_map(|ancestor| match ancestor.node {
            Node::Promotion(promotion, _) if promotion.array == one.access.array => {
                Some((ancestor.id, ancestor.depth, promotion))
            }
            _ => None,
        })
    });
    around.unique_by(|(id, ..)| *id).collect()
}

/// A promotion's copies happen at the ends of its body, so what it holds conflicts with all that is
/// touched meanwhile: in its body, or in another iteration of a concurrent loop around it.
pub fn of_promotions(uses: &[Use], scope_depth: usize) -> Result<Set> {
    let mut pairs = Vec::new();
    for (id, depth, promotion) in promotions(uses) {
        let Some(inner) = uses.iter().find(|one| one.site.is_inside(id)) else { continue };
        let loops = &inner.site.loops;
        let concurrent = (scope_depth..depth).find(|&level| loops[level].1.is_concurrent());
        let (node, level) = concurrent.map_or((id, depth), |level| (loops[level].0, level));
        let held =
            promotion.slots.project_out(Dim::In, level, depth - level + promotion.extents.len());
        let touched = uses.iter().filter(|one| one.site.is_inside(node));
        let touched = touched.map(|one| one.site.per_execution(&one.elements, level));
        pairs.extend(touched.chain([held.clone()]).map(|other| held.reverse().apply_range(&other)));
    }
    differences(&uses[0], &pairs)
}
