//! That the tree keeps the dataflow of the plan's model, if every element has a cell of its own
//! in every execution of its scope.
//!
//! Within one execution, a read's source runs, no write runs twice, and conflicting accesses keep
//! their order with no concurrent loop between them. So the last write before a read is its source.

use super::relaxation::doubtful;
use super::{Proof, Rejection, Storage, require};
use crate::deps::{Dependence, Dependences, Kind, conflicts};
use crate::model::scop::{Scop, StatementId};
use crate::timeline::{Site, certain_runs, sites_by_statement, together, unsupplied};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result, Set};
use std::collections::{BTreeMap, BTreeSet};

/// Fewer dependences between two leaves are as quickly checked one by one.
const FEWEST_FOR_A_HULL: usize = 4;

pub struct Order<'a> {
    scop: &'a Scop,
    /// Per statement, the instances that may never run.
    dropped: Vec<Set>,
    /// By the numbers of two leaves and a depth, the relations between their instances that are
    /// known to be kept. Flow and output dependences often coincide.
    kept: BTreeMap<(usize, usize, usize), Vec<Map>>,
}

impl<'a> Order<'a> {
    pub fn new(scop: &'a Scop, sites: &[Site]) -> Result<Order<'a>> {
        let leaves = sites_by_statement(scop, sites);
        let dropped = scop.statements.iter().zip(leaves).map(|(statement, leaves)| {
            let domain = statement.domain.intersect_params(&scop.context);
            let run = instances_run(&leaves, &domain)?;
            run.map_or(domain.clone(), |run| domain.subtract(&run)).checked()
        });
        Ok(Order { scop, dropped: dropped.try_collect()?, kept: BTreeMap::new() })
    }

    pub fn check_live_out(&self, dependences: &Dependences) -> Proof {
        for (write, instances) in &dependences.live_out {
            require!(
                self.dropped[write.statement.0].is_disjoint(instances)?,
                "instances of {} that write the final values of `{}` may never run",
                self.name(write.statement),
                self.scop.array(write.of(self.scop).array).name
            );
        }
        Ok(())
    }

    /// `dependences` are those of the storage's array.
    pub fn check(&mut self, storage: &Storage, dependences: &Dependences) -> Proof {
        check_single_writes(storage)?;
        for one in storage.uses.iter().filter(|one| one.access.commutes.is_some()) {
            require!(
                self.dropped[one.id.statement.0].is_empty()?,
                "updates of `{}` by {} may never run",
                storage.name,
                self.name(one.id.statement)
            );
        }
        let mut complete = storage.buffer.is_none();
        for dependence in &dependences.ordering {
            let target = (dependence.kind != Kind::Flow).then_some(dependence.target);
            let source = (dependence.kind != Kind::Anti).then_some(dependence.source);
            for write in source.into_iter().chain(target) {
                complete = complete && self.dropped[write.statement.0].is_empty()?;
            }
        }
        if !complete
            && let Some(flow) = unsupplied(&storage.uses, dependences.flow(), storage.depth)?
        {
            return Err(Rejection::Wrong(format!(
                "{} reads values of `{}` that {} has not computed there",
                self.name(flow.target.statement),
                storage.name,
                self.name(flow.source.statement)
            )));
        }
        // Dependences stop at the next write, and imply the other conflicts only if it runs.
        if complete || dependences.ordering.iter().all(|one| one.kind == Kind::Flow) {
            return self.check_dependences(storage, dependences);
        }
        for (source, target) in storage.uses.iter().cartesian_product(&storage.uses) {
            let (first, second) = (source.access, target.access);
            let commute = first.commutes.is_some() && first.commutes == second.commutes;
            if (first.writes || second.writes) && !commute {
                let relation = conflicts(self.scop, source.id, target.id);
                self.check_kept(storage, source.site, target.site, &relation)?;
            }
        }
        Ok(())
    }

    /// The many dependences of a stencil are mostly kept for one reason, which holds for their hull too.
    fn check_dependences(&mut self, storage: &Storage, dependences: &Dependences) -> Proof {
        let uses = storage.uses.iter().into_group_map_by(|one| one.id);
        let ordering = dependences.ordering.iter().filter(|one| one.kind != Kind::Commuting);
        let mut by_leaves: BTreeMap<(usize, usize), (&Site, &Site, Vec<&Dependence>)> =
            BTreeMap::new();
        for one in ordering {
            let at = |id| uses.get(&id).into_iter().flatten().map(|one| one.site);
            for (source, target) in at(one.source).cartesian_product(at(one.target)) {
                by_leaves
                    .entry((source.id(), target.id()))
                    .or_insert((source, target, Vec::new()))
                    .2
                    .push(one);
            }
        }
        let mut hulls = BTreeMap::new();
        for (source, target, all) in by_leaves.into_values() {
            if all.len() >= FEWEST_FOR_A_HULL {
                let ends = all.iter().map(|one| (one.source, one.target, one.kind)).collect_vec();
                let hull =
                    hulls.entry(ends).or_insert_with(|| hull(&all, source.statement().depth()));
                let pairs = source.pairs(hull, target);
                if doubtful(&pairs, (source, target), storage.depth, source.id() < target.id())?
                    .plain_is_empty()?
                {
                    continue;
                }
            }
            all.iter()
                .try_for_each(|one| self.check_kept(storage, source, target, &one.relation))?;
        }
        Ok(())
    }

    fn name(&self, statement: StatementId) -> &str {
        &self.scop.statement(statement).name
    }

    /// Each run of `source` ends before any run of `target` begins that `relation` pairs with it.
    fn check_kept(
        &mut self,
        storage: &Storage,
        source: &Site,
        target: &Site,
        relation: &Map,
    ) -> Proof {
        let known = self.kept.entry((source.id(), target.id(), storage.depth)).or_default();
        // What is kept for an ordered array says nothing of another.
        let is_ordered = source.loops.iter().any(|it| !it.1.ordered().is_empty());
        for other in known.iter().filter(|_| !is_ordered) {
            if other.plain_is_equal(relation)? {
                return Ok(());
            }
        }
        known.push(relation.clone());
        let (first, second, array) =
            (&source.statement().name, &target.statement().name, storage.name);
        let reversed =
            || format!("{second} runs before {first}, on which it depends through `{array}`");
        let pairs = source.pairs(relation, target);
        let pairs = doubtful(&pairs, (source, target), storage.depth, source.id() < target.id())?;
        let mut tied = together(&pairs, storage.depth);
        for level in storage.depth..source.shared_loops(target) {
            if tied.is_empty()? {
                return Ok(());
            }
            let backwards = target.advancing(&tied.reverse(), source, level);
            let kind = source.loops[level].1;
            if kind.is_concurrent() && !kind.ordered().contains(&storage.uses[0].access.array) {
                require!(
                    backwards.is_empty()? && source.advancing(&tied, target, level).is_empty()?,
                    "{first} and {second} race on `{array}` in the concurrent loop at depth {level}"
                );
            } else {
                require!(backwards.is_empty()?, "{}", reversed());
            }
            tied = tied.equate(Dim::In, level, Dim::Out, level);
        }
        require!(source.id() < target.id() || tied.is_empty()?, "{}", reversed());
        Ok(())
    }
}

/// One polyhedron around all the pairs of some dependences, whose sources have `depth` coordinates.
fn hull(dependences: &[&Dependence], depth: usize) -> Map {
    let parts = dependences.iter().map(|one| one.relation.pairs().remove_divs());
    let none = dependences[0].relation.pairs().space().empty();
    parts.fold(none, |all, next| all.union(&next)).simple_hull().to_set().split_at(depth)
}

/// The instances that the `leaves` of a statement with this `domain` certainly run, if it has any.
fn instances_run(leaves: &[&Site], domain: &Set) -> Result<Option<Set>> {
    // Full and partial blocks together fill their tile. Once the counters of tiles inside tiles are
    // projected out, isl may take minutes to see that.
    if let Some(depth) = leaves.iter().tuple_windows().map(|(a, b)| a.shared_loops(b)).min()
        && leaves.iter().all(|leaf| leaf.strips().next().is_none())
        && let Some(runs) = certain_runs(leaves, depth)
    {
        let hull = runs.pairs().remove_divs().simple_hull().to_set().split_at(depth);
        let hull = hull.intersect_range(domain);
        if hull.is_subset(&runs)? {
            return Ok(Some(hull.range()));
        }
    }
    Ok(certain_runs(leaves, 0).map(|runs| runs.range()))
}

/// No instance writes the storage twice in one execution of its scope.
fn check_single_writes(storage: &Storage) -> Proof {
    let writers = storage.uses.iter().filter(|one| one.access.writes).map(|one| one.site);
    let mut by_statement: BTreeMap<StatementId, Vec<&Site>> = BTreeMap::new();
    let mut seen = BTreeSet::new();
    for site in writers.filter(|site| seen.insert(site.id())) {
        by_statement.entry(site.leaf.statement).or_default().push(site);
    }
    for sites in by_statement.values() {
        let mut suspects = sites.iter().map(|site| (site, site)).collect_vec();
        for (a, b) in sites.iter().tuple_combinations() {
            if !together(&a.runs.apply_range(&b.runs.reverse()), storage.depth).is_empty()? {
                suspects.extend([(a, b), (b, a)]);
            }
        }
        for (a, b) in suspects {
            let repeats = b.runs.apply_range(&a.runs.reverse());
            let repeats = doubtful(&repeats, (b, a), storage.depth, b.id() <= a.id())?.reverse();
            require!(
                a.preceding(&repeats, b, storage.depth)?.is_empty()?,
                "an instance of {} writes `{}` twice",
                a.statement().name,
                storage.name
            );
        }
    }
    Ok(())
}
