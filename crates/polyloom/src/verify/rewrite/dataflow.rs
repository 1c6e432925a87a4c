//! That the plan's model has the dataflow of the region's.

use super::Rewrite;
use crate::deps::{AccessId, Dependences};
use crate::model::scop::{Statement, StatementId, Work};
use crate::verify::{Proof, Rejection, require};
use itertools::Itertools;
use polyloom_isl::{Map, Set};
use std::collections::BTreeMap;

impl Rewrite<'_> {
    /// Two statements in one place of the text are unordered where their domains meet, so they
    /// must not communicate there.
    pub fn check_total_order(&self) -> Proof {
        let statements = self.scop.statements.iter().sorted_by_key(|statement| &statement.position);
        for (_, group) in &statements.chunk_by(|statement| &statement.position) {
            for (a, b) in group.collect_vec().into_iter().tuple_combinations() {
                let mut accesses = a.accesses.iter().cartesian_product(&b.accesses);
                let share = accesses.any(|(a, b)| a.array == b.array && (a.writes || b.writes));
                let alike =
                    a.loops.iter().zip(&b.loops).all(|(a, b)| a.counts_down == b.counts_down);
                require!(
                    !share
                        || alike
                            && a.domain
                                .intersect_params(&self.scop.context)
                                .is_disjoint(&b.domain)?,
                    "{} and {} have instances in the same place of the text",
                    a.name,
                    b.name
                );
            }
        }
        Ok(())
    }

    pub fn check_flow(&self, before: &Dependences, after: &Dependences) -> Proof {
        let mut parts: Vec<Vec<StatementId>> = vec![Vec::new(); self.original.statements.len()];
        for id in self.scop.statement_ids() {
            if let Statement { work: Work::Source(_), origin, .. } = self.scop.statement(id) {
                parts[origin.0].push(id);
            }
        }
        // By the original's write and the plan's read.
        let mut found: BTreeMap<(AccessId, AccessId), Map> = BTreeMap::new();
        for flow in after.flow().filter(|flow| !self.is_write_back(flow.target)) {
            let reader = &self.scop.statement(flow.target.statement).name;
            require!(!self.is_write_back(flow.source), "{reader} runs after a copy home");
            found
                .entry((self.origin(flow.source), flow.target))
                .and_modify(|all| *all = all.union(&flow.relation))
                .or_insert_with(|| flow.relation.clone());
        }
        for flow in before.flow() {
            for &statement in &parts[flow.target.statement.0] {
                let domain =
                    self.scop.statement(statement).domain.intersect_params(&self.scop.context);
                let expected = flow.relation.intersect_range(&domain);
                let kept = match found.remove(&(flow.source, AccessId { statement, ..flow.target }))
                {
                    Some(found) => found.is_equal(&expected)?,
                    None => expected.is_empty()?,
                };
                let ((writer, array), (reader, _)) =
                    (self.describe(flow.source), self.describe(flow.target));
                require!(
                    kept,
                    "{reader} no longer reads the values of `{array}` that {writer} wrote"
                );
            }
        }
        let Some((source, target)) = found.into_keys().next() else { return Ok(()) };
        let ((writer, array), (reader, _)) =
            (self.describe(source), self.describe(self.origin(target)));
        Err(Rejection::Wrong(format!("{reader} now reads what {writer} wrote to `{array}`")))
    }

    /// Flow is unchanged, so the same reads have no source. They must look in the same place.
    pub fn check_live_in(&self, after: &Dependences) -> Proof {
        for (id, instances) in &after.live_in {
            let name = &self.scop.statement(id.statement).name;
            require!(!self.is_write_back(*id), "{name} copies home what nothing wrote");
            let (access, before) = (id.of(self.scop), self.origin(*id).of(self.original));
            let array = self.original.array(before.array);
            let there = || access.relation.intersect_domain(instances).is_subset(&before.relation);
            require!(
                array.home.is_none() || access.array == before.array && there()?,
                "{name} does not read from `{}` what it held before the region",
                array.name
            );
        }
        Ok(())
    }

    pub fn check_live_out(&self, before: &Dependences, after: &Dependences) -> Proof {
        for flow in after.flow() {
            let copy = self.scop.statement(flow.target.statement);
            let Work::WriteBack(index) = copy.work else { continue };
            require!(
                !self.is_write_back(flow.source)
                    && self.origin(flow.source) == AccessId { statement: copy.origin, index }
                    && flow.relation.is_subset(&copy.domain.identity())?,
                "{} copies home another value than its origin's",
                copy.name
            );
        }
        let mut found: BTreeMap<AccessId, Set> = BTreeMap::new();
        for (id, instances) in after
            .live_out
            .iter()
            .filter(|(id, _)| self.scop.array(id.of(self.scop).array).home.is_some())
        {
            let mut origin = self.origin(*id);
            if let Work::WriteBack(index) = self.scop.statement(id.statement).work {
                origin.index = index;
            }
            let (access, before) = (id.of(self.scop), origin.of(self.original));
            require!(
                access.array == before.array
                    && access.relation.intersect_domain(instances).is_subset(&before.relation)?,
                "{} leaves a value in `{}` that does not belong there",
                self.describe(origin).0,
                self.scop.array(access.array).name
            );
            let all = found.entry(origin).or_insert_with(|| instances.clone());
            *all = all.union(instances);
        }
        for (id, instances) in &before.live_out {
            let expected = instances.intersect_params(&self.scop.context);
            let kept = found
                .remove(id)
                .map_or_else(|| expected.is_empty(), |found| found.is_equal(&expected))?;
            let (name, array) = self.describe(*id);
            require!(kept, "the last values that {name} writes do not end in `{array}`");
        }
        let Some(extra) = found.into_keys().next() else { return Ok(()) };
        let (name, array) = self.describe(extra);
        Err(Rejection::Wrong(format!("{name} is now the last to write `{array}`")))
    }
}
