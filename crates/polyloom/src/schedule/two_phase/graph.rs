//! The dependence graph as both phases see it.
//!
//! A statement's innermost loops of few iterations (filters, windows, channels) are *local*: they
//! keep their order and stay inside. Only its other, *outer* loops are placed.

use super::hull::{self, Piece, WINDOW};
use super::matrix::Matrix;
use crate::deps::{Dependences, Kind};
use crate::model::scop::{Access, ArrayId, Scop, Statement, StatementId};
use crate::schedule::algebra::{Kernel, Subspace, Vector, combine, is_modest, is_zero, rank, unit};
use itertools::Itertools;
use polyloom_isl::{Result, Set};
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub struct Graph<'a> {
    pub scop: &'a Scop,
    /// One per statement, under the statement's number.
    pub vertices: Vec<Vertex>,
    /// The most important first.
    pub edges: Vec<Edge>,
    /// Per vertex, the edges that start or end at it.
    pub incident: Vec<Vec<usize>>,
}

pub struct Vertex {
    pub outer: usize,
    /// Per loop, -1 if it counts down and otherwise 1.
    pub directions: Vector,
    /// Per loop, the distance between its bounds where those are constants.
    extents: Vec<Option<i64>>,
    /// Per loop, a form that it keeps within a window, if there is one.
    windows: Vec<Option<Vector>>,
}

pub struct Edge {
    pub source: usize,
    pub target: usize,
    pub kind: Kind,
    pub array: ArrayId,
    /// The coordinates of a source instance, then those of its target.
    pub pairs: Set,
    /// The equalities that all pairs satisfy.
    pub exact: Subspace,
    /// Those that the bulk of them satisfy to within a window.
    pub loose: Subspace,
    /// Spans the directions in which the pairs extend: outer loops of the source, then the target.
    pub directions: Subspace,
    /// The least dimension that any placement gives the dependence polytope.
    pub optimum: usize,
}

impl<'a> Graph<'a> {
    pub fn new(scop: &'a Scop, deps: &Dependences) -> Result<Graph<'a>> {
        let mut vertices: Vec<Vertex> = scop.statements.iter().map(Vertex::new).try_collect()?;
        share_outer_loops(scop, &mut vertices);
        let mut graph = Graph { scop, vertices, edges: Vec::new(), incident: Vec::new() };
        for dependence in &deps.ordering {
            let ends = (dependence.source.statement.0, dependence.target.statement.0);
            let edge =
                graph.edge(ends, dependence.kind, dependence.array, dependence.relation.pairs())?;
            graph.edges.push(edge);
        }
        graph.link_readers(deps)?;
        graph.edges.sort_by_key(|edge| {
            (edge.kind == Kind::Input, Reverse(edge.directions.dimension()), edge.kind)
        });
        graph.incident = vec![Vec::new(); graph.vertices.len()];
        for (at, edge) in graph.edges.iter().enumerate() {
            for end in [edge.source, edge.target].into_iter().dedup() {
                graph.incident[end].push(at);
            }
        }
        Ok(graph)
    }

    pub fn statement(&self, vertex: usize) -> &'a Statement {
        self.scop.statement(StatementId(vertex))
    }

    /// The edges between these vertices, which are sorted, in order of importance.
    pub fn edges_within(&self, vertices: &[usize]) -> Vec<usize> {
        let incident = vertices.iter().flat_map(|&vertex| &self.incident[vertex]).copied();
        let inside = |vertex: usize| vertices.binary_search(&vertex).is_ok();
        let within =
            incident.filter(|&at| inside(self.edges[at].source) && inside(self.edges[at].target));
        within.sorted().dedup().collect()
    }

    /// Whether the edge joins statements that the text has in different outer loops.
    pub fn crosses_nests(&self, edge: &Edge) -> bool {
        let shared = self.statement(edge.source).shared_loops(self.statement(edge.target));
        shared < self.vertices[edge.source].outer.min(self.vertices[edge.target].outer)
    }

    /// Whether the edge joins instances of one statement within one iteration of its outer loops.
    pub fn stays_local(&self, edge: &Edge) -> bool {
        let vertex = &self.vertices[edge.source];
        let length = 2 * vertex.depth() + self.scop.parameters.len() + 1;
        let step = |at| combine(1, &unit(length, at, 1), -1, &unit(length, vertex.depth() + at, 1));
        edge.source == edge.target
            && (0..vertex.outer).all(|at| is_zero(&edge.exact.residue(&step(at)).0))
    }

    /// Spans the directions in which the edge's distance varies under these linear parts.
    pub fn variation(&self, edge: &Edge, source: &Matrix, target: &Matrix) -> Vec<Vector> {
        let difference = |direction: &Vector| {
            let (from, to) = direction.split_at(self.vertices[edge.source].outer);
            combine(source.denominator, &target.apply(to), -target.denominator, &source.apply(from))
        };
        edge.directions.basis().map(difference).filter(|vector| !is_zero(vector)).collect()
    }

    /// Adds input dependences: from each statement that reads an input of the region, an element
    /// per iteration, to the next that does. A chain links them all at linear cost.
    fn link_readers(&mut self, deps: &Dependences) -> Result<()> {
        let mut last: BTreeMap<ArrayId, (usize, &Access)> = BTreeMap::new();
        for read in deps.live_in.iter().map(|(read, _)| read).sorted() {
            let reader = read.statement.0;
            let access = &self.statement(reader).accesses[read.index];
            let outer = self.vertices[reader].outer;
            let repeated = last.get(&access.array).is_some_and(|(other, _)| *other == reader);
            if repeated || outer == 0 || self.scop.array(access.array).rank < outer {
                continue;
            }
            if let Some((earlier, other)) = last.insert(access.array, (reader, access)) {
                let relation = other.relation.apply_range(&access.relation.reverse());
                let relation = relation.intersect_params(&self.scop.context);
                let edge =
                    self.edge((earlier, reader), Kind::Input, access.array, relation.pairs())?;
                if edge.optimum == 0 && edge.directions.dimension() == outer {
                    self.edges.push(edge);
                }
            }
        }
        Ok(())
    }

    fn edge(&self, ends: (usize, usize), kind: Kind, array: ArrayId, pairs: Set) -> Result<Edge> {
        let (source, target) = (&self.vertices[ends.0], &self.vertices[ends.1]);
        let (split, width) = (source.depth(), source.depth() + target.depth());
        let pieces = hull::pieces(&pairs)?;
        let exact = match pieces.as_slice() {
            [only] => only.equalities.clone(),
            _ => hull::equalities(&pairs)?,
        };
        let loose =
            pieces.iter().map(|piece| loose_equalities(piece, source, target)).collect_vec();
        let kernels = loose.iter().map(|it| Kernel::of(width, it.basis())).collect_vec();
        let all = kernels.iter().flat_map(Kernel::basis);
        let outer = all.map(|it| [&it[..source.outer], &it[split..split + target.outer]].concat());
        let mut directions: Subspace = outer.collect();
        if !directions.basis().all(|direction| is_modest(direction)) {
            directions = Subspace::default();
        }
        let moved = rank(directions.basis().map(|direction| &direction[..source.outer]))
            .min(rank(directions.basis().map(|direction| &direction[source.outer..])));
        let bulk =
            loose.into_iter().min_by_key(|equalities| Reverse(equalities.free(width).count()));
        Ok(Edge {
            source: ends.0,
            target: ends.1,
            kind,
            array,
            pairs,
            exact,
            loose: bulk.unwrap_or_default(),
            optimum: directions.dimension() - moved,
            directions,
        })
    }
}

/// The equalities of a piece of a dependence, with its windows taken as single points.
fn loose_equalities(piece: &Piece, source: &Vertex, target: &Vertex) -> Subspace {
    let width = source.depth() + target.depth();
    let mut known = piece.equalities.clone();
    let add = |known: &mut Subspace, form: &[i64]| {
        !is_zero(&known.residue(form).0[..width]) && known.insert(form)
    };
    for (vertex, before) in [(source, 0), (target, source.depth())] {
        for window in vertex.windows[vertex.outer..].iter().flatten() {
            let (own, rest) = window.split_at(vertex.depth());
            let after = width - before - own.len();
            add(&mut known, &[&vec![0; before], own, &vec![0; after], rest].concat());
        }
    }
    // The whole range of a short outer loop is no window.
    let extents = source.extents.iter().chain(&target.extents).collect_vec();
    let is_window = |slab: &hull::Slab| {
        let only = slab.form[..width].iter().positions(|&entry| entry != 0).exactly_one();
        let extent = only.ok().and_then(|at| *extents[at]);
        slab.width < WINDOW && extent.is_none_or(|extent| slab.width < extent / 2)
    };
    while let Some(slab) = piece.slabs(&known, width).into_iter().find(is_window) {
        if !add(&mut known, &slab.form) {
            break;
        }
    }
    known
}

impl Vertex {
    fn new(statement: &Statement) -> Result<Vertex> {
        let depth = statement.depth();
        let mut extents = vec![None; depth];
        let mut windows = vec![None; depth];
        let mut long = vec![false; depth];
        for piece in hull::pieces(&statement.domain)? {
            let mut slabs = piece.slabs(&Subspace::default(), depth);
            let fixed = piece.equalities.basis().filter(|form| !is_zero(&form[..depth]));
            slabs.extend(fixed.map(|form| hull::Slab { form: form.clone(), width: 0 }));
            let mut short = vec![false; depth];
            for slab in slabs {
                let used = slab.form[..depth].iter().positions(|&entry| entry != 0).collect_vec();
                let last = used[used.len() - 1];
                if used.len() == 1 {
                    extents[last] = extents[last].max(Some(slab.width));
                }
                if slab.width < WINDOW {
                    short[last] = true;
                    windows[last] = Some(slab.form);
                }
            }
            long.iter_mut().zip(short).for_each(|(long, short)| *long |= !short);
        }
        // A nest that is short throughout is a small image, not a filter.
        let outer = long.iter().rposition(|&long| long).map_or(depth.min(2), |last| last + 1);
        let directions = statement.loops.iter().map(|it| if it.counts_down { -1 } else { 1 });
        Ok(Vertex { outer, directions: directions.collect(), extents, windows })
    }

    pub fn depth(&self) -> usize {
        self.directions.len()
    }

    /// The linear part that runs the outer loops as the text does.
    pub fn as_written(&self, height: usize) -> Matrix {
        let columns = (0..self.outer).map(|at| unit(height, at, self.directions[at]));
        Matrix::from_columns(height, &columns.collect_vec(), 1)
    }
}

/// Makes a loop that is outer for one of its statements outer for all of them.
fn share_outer_loops(scop: &Scop, vertices: &mut [Vertex]) {
    let order =
        (0..vertices.len()).sorted_by_key(|&at| &scop.statements[at].position).collect_vec();
    let sweeps = order.iter().tuple_windows().chain(order.iter().rev().tuple_windows());
    for (&from, &to) in sweeps {
        let shared = scop.statements[from].shared_loops(&scop.statements[to]);
        vertices[to].outer = vertices[to].outer.max(vertices[from].outer.min(shared));
    }
}
