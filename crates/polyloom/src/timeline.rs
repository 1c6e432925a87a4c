//! What a plan's tree means: when each leaf runs, and how two runs are ordered.
//!
//! A *time* of a leaf is one value for each loop around it, outermost first, and a *run* is the leaf
//! at one of its times. A [`Site`] is a leaf together with the nodes above it.
//!
//! Two runs are ordered by the outermost shared loop in which their times differ, or by the order of
//! their leaves if there is none. If that loop is concurrent, they may also overlap.
//!
//! ```c
//! for (t = ...) {
//!   for (i = ...) A;    // A at (t, i) precedes B at (t', j) exactly if t <= t'
//!   for (j = ...) B;
//! }
//! ```
//!
//! The verifier and the transforms both take the meaning of a plan from here.

use crate::deps::{AccessId, Dependence, possible_elements};
use crate::model::scop::{Access, Scop, Statement};
use crate::plan::staging::Staged;
use crate::plan::{Leaf, LoopKind, Node, Promotion, outer_counters};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, PwAff, Result, Set, Space};

/// A node on the way from the root to a leaf.
#[derive(Clone, Copy)]
pub struct Ancestor<'a> {
    /// Its number in preorder.
    pub id: usize,
    pub node: &'a Node,
    pub depth: usize,
    /// The child that leads on.
    pub child: usize,
}

/// A leaf and all that is around it.
pub struct Site<'a> {
    pub scop: &'a Scop,
    pub leaf: &'a Leaf,
    /// The leaf's runs, within the context.
    pub runs: Map,
    /// From the root to the leaf itself.
    pub path: Vec<Ancestor<'a>>,
    /// The number and kind of each enclosing loop, outermost first.
    pub loops: Vec<(usize, &'a LoopKind)>,
}

/// One access at one leaf.
#[derive(Clone)]
pub struct Use<'a> {
    pub site: &'a Site<'a>,
    pub id: AccessId,
    pub access: &'a Access,
    /// Each time to the elements that may be touched then.
    pub elements: Map,
}

impl<'a> Use<'a> {
    /// The innermost staged buffer that serves it.
    pub fn staged(&self) -> Option<&'a Staged> {
        self.site.path.iter().rev().find_map(|ancestor| match ancestor.node {
            Node::Staging(all, _) => {
                all.iter().find(|it| it.serves(self.id.statement, self.id.index, self.access))
            }
            _ => None,
        })
    }
}

/// For each read among `uses`, its times to its elements, but for those that one of the uses has
/// written before, at a time that agrees in `depth` counters. Each use names one element at a time.
pub fn unwritten_reads(uses: &[&Use], depth: usize) -> Result<Vec<Map>> {
    let unwritten = |reader: &&Use| {
        let mut writers = uses.iter().filter(|one| one.access.writes);
        writers.try_fold(reader.elements.clone(), |open, writer| {
            let pairs = writer.elements.apply_range(&open.reverse());
            let filled = writer.site.preceding(&pairs, reader.site, depth)?.range();
            Ok(open.subtract_domain(&filled.coalesce()).coalesce())
        })
    };
    uses.iter().filter(|one| one.access.reads).map(unwritten).collect()
}

/// The leaves under `root`, in order.
pub fn sites<'a>(scop: &'a Scop, root: &'a Node) -> Vec<Site<'a>> {
    let mut found = Vec::new();
    let mut path: Vec<Ancestor> = Vec::new();
    let mut pending = vec![(root, 0, 0, 0)];
    for id in 0.. {
        let Some((node, height, depth, child)) = pending.pop() else { break };
        path.truncate(height);
        if let Some(parent) = path.last_mut() {
            parent.child = child;
        }
        path.push(Ancestor { id, node, depth, child: 0 });
        if let Node::Leaf(leaf) = node {
            let loops = path.iter().filter_map(|ancestor| match ancestor.node {
                Node::Loop(kind, _) => Some((ancestor.id, kind)),
                _ => None,
            });
            let runs = leaf.runs.intersect_params(&scop.context);
            found.push(Site { scop, leaf, runs, path: path.clone(), loops: loops.collect() });
        }
        let depth = node.depth_inside(depth);
        let children = node.children().iter().enumerate().rev();
        pending.extend(children.map(|(child, node)| (node, height + 1, depth, child)));
    }
    found
}

/// For each statement, its leaves in order.
pub fn sites_by_statement<'a>(scop: &Scop, sites: &'a [Site<'a>]) -> Vec<Vec<&'a Site<'a>>> {
    let mut leaves = vec![Vec::new(); scop.statements.len()];
    sites.iter().for_each(|site| leaves[site.leaf.statement.0].push(site));
    leaves
}

/// For each array, its uses in the order of the leaves.
pub fn uses_by_array<'a>(scop: &Scop, sites: &'a [Site<'a>]) -> Vec<Vec<Use<'a>>> {
    let mut uses = vec![Vec::new(); scop.arrays.len()];
    for site in sites {
        for (index, access) in site.statement().accesses.iter().enumerate() {
            let id = AccessId { statement: site.leaf.statement, index };
            let elements = site.runs.apply_range(&possible_elements(scop, access));
            uses[access.array.0].push(Use { site, id, access, elements });
        }
    }
    uses
}

/// The `pairs` of times that agree in their first `depth` counters.
pub fn together(pairs: &Map, depth: usize) -> Map {
    agreeing(pairs, 0..depth)
}

/// The `pairs` that agree at these `levels`.
pub fn agreeing(pairs: &Map, levels: impl Iterator<Item = usize>) -> Map {
    // Each intersection with `pairs` may solve an integer program, so there is only one.
    let all = pairs.space().universe_map();
    pairs.intersect(&levels.fold(all, |all, level| all.equate(Dim::In, level, Dim::Out, level)))
}

/// The relation from each point of the set space `domain` to the values of `functions` there.
pub fn graph<'a>(domain: &Space, functions: impl IntoIterator<Item = &'a PwAff>) -> Map {
    let nothing = domain.function(&[]).to_map();
    functions.into_iter().fold(nothing, |map, next| map.flat_range_product(&next.to_map()))
}

impl LoopKind {
    /// Whether iterations may overlap in time.
    pub fn is_concurrent(&self) -> bool {
        !matches!(self, LoopKind::Sequential | LoopKind::Steps | LoopKind::Unrolled)
    }
}

impl<'a> Site<'a> {
    pub fn statement(&self) -> &'a Statement {
        self.scop.statement(self.leaf.statement)
    }

    pub fn depth(&self) -> usize {
        self.loops.len()
    }

    /// The leaf's number in preorder.
    pub fn id(&self) -> usize {
        self.path.last().map_or(0, |leaf| leaf.id)
    }

    pub fn is_inside(&self, node: usize) -> bool {
        self.path.iter().any(|ancestor| ancestor.id == node)
    }

    /// The promotion to which the leaf sends this access, if any, and its place around the leaf.
    pub fn promotion_of(&self, access: usize) -> Option<(&Ancestor<'a>, &'a Promotion)> {
        let promoted = self.leaf.promoted.iter().find(|promoted| promoted.access == access)?;
        self.path.iter().find_map(|ancestor| match ancestor.node {
            Node::Promotion(promotion, _) if promotion.id == promoted.promotion => {
                Some((ancestor, promotion))
            }
            _ => None,
        })
    }

    pub fn shared_loops(&self, other: &Site) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(a, b)| a.0 == b.0).count()
    }

    /// The level and the height parameter of each `Strips` loop around the leaf.
    pub fn strips(&self) -> impl Iterator<Item = (usize, usize)> {
        self.loops.iter().enumerate().filter_map(|(level, (_, kind))| match kind {
            LoopKind::Strips { height, .. } => Some((level, *height)),
            _ => None,
        })
    }

    /// A relation from this leaf's times, as one from their first `depth` counters.
    pub fn per_execution(&self, relation: &Map, depth: usize) -> Map {
        relation.project_out(Dim::In, depth, self.depth() - depth)
    }

    /// Each time of this leaf to its first `depth` counters.
    pub fn prefix(&self, depth: usize) -> Map {
        outer_counters(&self.scop.space.tuple(self.depth()), depth).to_map()
    }

    /// Every time of this leaf to every time of `other`, whether or not anything runs then.
    pub fn all_pairs(&self, other: &Site) -> Map {
        let time = |site: &Site| self.scop.space.tuple(site.depth());
        time(self).map_to(&time(other)).universe_map()
    }

    /// The runs of this leaf to the runs of `target` whose instances `relation` pairs with them.
    pub fn pairs(&self, relation: &Map, target: &Site) -> Map {
        self.runs.apply_range(relation).apply_range(&target.runs.reverse())
    }

    /// The `pairs`, from a time of this leaf to one of `other`, whose second lies in a later
    /// iteration of the shared loop at `level`. Two strips are at least their height apart.
    pub fn advancing(&self, pairs: &Map, other: &Site, level: usize) -> Map {
        let LoopKind::Strips { height, .. } = self.loops[level].1 else {
            return pairs.order_lt(Dim::In, level, Dim::Out, level);
        };
        let both = self.scop.space.tuple(self.depth() + other.depth());
        let next = both.coordinate(level).add(&both.parameter(*height));
        let apart = next.le_set(&both.coordinate(self.depth() + level));
        pairs.intersect(&apart.intersect(&positive(&both, *height)).split_at(self.depth()))
    }

    /// The `pairs`, from a time of this leaf to one of `other`, that agree in `depth` counters
    /// and whose first comes first when every loop runs in order.
    pub fn preceding(&self, pairs: &Map, other: &Site, depth: usize) -> Result<Map> {
        let mut found = pairs.space().empty_map();
        let mut tied = together(pairs, depth);
        for level in depth..self.shared_loops(other) {
            if tied.is_empty()? {
                return Ok(found);
            }
            found = found.union(&non_empty_part(&self.advancing(&tied, other, level))?);
            tied = tied.equate(Dim::In, level, Dim::Out, level);
        }
        Ok(if self.id() < other.id() { found.union(&non_empty_part(&tied)?) } else { found })
    }

    /// The `pairs`, from a time of this leaf to one of `other`, that agree in `depth` counters
    /// and lie in different iterations of one execution of a concurrent loop.
    pub fn concurrent(&self, pairs: &Map, other: &Site, depth: usize) -> Result<Map> {
        let mut found = pairs.space().empty_map();
        for level in depth..self.shared_loops(other) {
            if self.loops[level].1.is_concurrent() {
                let tied = together(pairs, level);
                let backwards = other.advancing(&tied.reverse(), self, level).reverse();
                let apart = self.advancing(&tied, other, level).union(&backwards);
                found = found.union(&non_empty_part(&apart)?);
            }
        }
        Ok(found)
    }
}

/// Where the parameter at `position` is at least 1.
pub fn positive(space: &Space, position: usize) -> Set {
    space.parameter(position).ge_set(&space.constant(1))
}

/// The same relation without its empty disjuncts, which would multiply in a composition.
pub fn non_empty_part(relation: &Map) -> Result<Map> {
    let mut kept = relation.space().empty_map();
    for disjunct in relation.basic_maps()? {
        let disjunct = disjunct.to_map();
        if !disjunct.is_empty()? {
            kept = kept.union(&disjunct);
        }
    }
    Ok(kept)
}

/// Each value of the first `depth` counters to the instances that `sites`, leaves of one
/// statement, run then wherever strips start. `None` if there are no sites.
pub fn certain_runs(sites: &[&Site], depth: usize) -> Option<Map> {
    let strips = |site: &Site| {
        let (level, height) = site.strips().find(|&(level, _)| level >= depth)?;
        Some((site.loops[level].0, level, height))
    };
    let runs = |group: &[&Site], depth| {
        let each = group.iter().map(|site| site.per_execution(&site.runs, depth));
        each.reduce(|all, next| all.union(&next)).map(|all| all.coalesce())
    };
    let groups = sites.chunk_by(|a, b| strips(a) == strips(b)).filter_map(|group| {
        let Some((_, level, height)) = strips(group[0]) else { return runs(group, depth) };
        // A progression with this step meets every window of this length.
        let runs = runs(group, level + 1)?;
        let both = group[0].scop.space.tuple(2 * (level + 1));
        let (start, inside) = (both.coordinate(level), both.coordinate(2 * level + 1));
        let window =
            start.le_set(&inside).intersect(&inside.lt_set(&start.add(&both.parameter(height))));
        let window = together(&window.split_at(level + 1), level);
        let gaps = window.reverse().apply_range(&runs).subtract(&runs);
        let whole = runs.subtract(&window.apply_range(&gaps));
        Some(whole.project_out(Dim::In, depth, level + 1 - depth))
    });
    groups.reduce(|all, next| all.union(&next))
}

/// The leaves at which `uses` make the access `id`.
pub fn sites_of<'a>(uses: &[Use<'a>], id: AccessId) -> Vec<&'a Site<'a>> {
    uses.iter().filter(|one| one.id == id).map(|one| one.site).collect()
}

/// The first of the `flow` dependences with a read among `uses` whose source does not run among
/// them, at a time that agrees with the read's in `depth` counters.
pub fn unsupplied<'a>(
    uses: &[Use],
    flow: impl IntoIterator<Item = &'a Dependence>,
    depth: usize,
) -> Result<Option<&'a Dependence>> {
    let mut supplies = std::collections::BTreeMap::new();
    for dependence in flow {
        for reader in sites_of(uses, dependence.target) {
            let sources = reader.runs.apply_range(&dependence.relation.reverse());
            let mut needed = reader.per_execution(&sources, depth);
            for (_, height) in uses.iter().flat_map(|one| one.site.strips()).unique() {
                needed = needed.intersect_params(&positive(&reader.scop.space, height));
            }
            let supplied = supplies
                .entry(dependence.source)
                .or_insert_with(|| certain_runs(&sites_of(uses, dependence.source), depth));
            let met = match supplied {
                Some(supplied) => needed.is_subset(supplied)?,
                None => needed.is_empty()?,
            };
            if !met {
                return Ok(Some(dependence));
            }
        }
    }
    Ok(None)
}

/// For the write `writer`, each leaf among `uses` that reads its values, with the times of the
/// writes to those of the reads. The times agree in `depth` counters.
pub fn lifetimes<'a, 'd>(
    writer: &Use,
    uses: &[Use<'a>],
    flow: impl IntoIterator<Item = &'d Dependence>,
    depth: usize,
) -> Vec<(&'a Site<'a>, Map)> {
    let mut readers: std::collections::BTreeMap<usize, (&Site, Map)> = Default::default();
    for dependence in flow.into_iter().filter(|dependence| dependence.source == writer.id) {
        for reader in sites_of(uses, dependence.target) {
            readers
                .entry(reader.id())
                .and_modify(|(_, all)| *all = all.union(&dependence.relation))
                .or_insert_with(|| (reader, dependence.relation.clone()));
        }
    }
    let in_time = |(reader, all): (&'a Site<'a>, Map)| {
        (reader, together(&writer.site.pairs(&all.coalesce(), reader), depth))
    };
    readers.into_values().map(in_time).collect()
}
