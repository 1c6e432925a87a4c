//! Random plans, judged both by the verifier and by running them on symbolic values.

use crate::codegen;
use crate::deps;
use crate::model::scop::{Scop, Work};
use crate::options::Goal;
use crate::plan::{Buffer, Node, Plan};
use crate::schedule::original;
use crate::timeline::{self, Site};
use crate::transform::storage::{self, Expansion};
use crate::verify::check_loops;
use crate::verify::sketch::{Sketch, nest};
use crate::verify::verify;
use itertools::Itertools;
use polyloom_isl::{Dim, Set};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

const SIZE: i64 = 4;
const PLANS_PER_KERNEL: usize = 60;

/// Each has two statements, in two loops.
const KERNELS: [&str; 4] = [
    "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) T[i][j] = A[i][j];
     for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) B[i][j] = T[i - 1][j] + T[i][j - 1];",
    "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) { last = A[i][j]; x[j] += last; }",
    "for (int i = 0; i < n; i++) {
       for (int j = 0; j < n; j++) t[j] = A[i][j];
       for (int j = n - 1; j > 0; j--) A[i][j] = t[j - 1] + t[j];
     }",
    "for (int i = 1; i < n; i++) for (int j = 0; j < n; j++) T[i][j] = T[i - 1][j] + A[i][j];
     for (int i = 1; i < n; i++) for (int j = 0; j <= i; j++) A[i][j] = T[i][j];",
];

fn points(set: &Set, at: usize) -> Vec<Vec<i64>> {
    if set.is_empty().unwrap() {
        return Vec::new();
    }
    if at == set.dim(Dim::Set).unwrap() {
        return vec![Vec::new()];
    }
    let coordinate = set.space().coordinate(at);
    let ends = [set.min_value(&coordinate), set.max_value(&coordinate)];
    let [least, greatest] = ends.map(|end| end.to_i64().unwrap());
    let with = |value| {
        let rest = points(&set.fix(Dim::Set, at, value), at + 1).into_iter();
        rest.map(move |rest| [vec![value], rest].concat())
    };
    (least..=greatest).flat_map(with).collect()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// An array, and where in it or in which scope's buffer.
type Cell = (usize, Vec<i64>);

/// Each time of `site`, followed by its instance and then the cell of each access. Also the
/// length of each of those parts.
fn trace(site: &Site) -> (Vec<Vec<i64>>, Vec<usize>) {
    let mut all = site.runs.fix(Dim::Param, 0, SIZE);
    let mut lengths = vec![site.depth(), site.statement().depth()];
    for access in &site.statement().accesses {
        let mut cell = site.runs.apply_range(&access.relation);
        let scope = site.path.iter().rev().find_map(|ancestor| match ancestor.node {
            Node::Scope(all, _) => {
                Some((ancestor.depth, all.iter().find(|one| one.array == access.array)?))
            }
            _ => None,
        });
        if let Some((depth, buffer)) = scope {
            let point = site.prefix(depth).flat_range_product(&cell);
            let layout = timeline::graph(&point.space().range(), &buffer.layout);
            cell = site.prefix(depth).flat_range_product(&point.apply_range(&layout));
        }
        lengths.push(cell.dim(Dim::Out).unwrap());
        all = all.flat_range_product(&cell);
    }
    (points(&all.pairs(), 0), lengths)
}

/// The final contents of the live arrays. Concurrent loops run in the `direction` 1 or -1.
fn run(scop: &Scop, root: &Node, direction: i64) -> BTreeMap<Cell, u64> {
    let sites = timeline::sites(scop, root);
    let mut events = Vec::new();
    for site in &sites {
        let (rows, lengths) = trace(site);
        for row in rows {
            let mut row = row.into_iter();
            let parts =
                lengths.iter().map(|&length| row.by_ref().take(length).collect_vec()).collect_vec();
            let order = site.path.iter().map(|ancestor| match ancestor.node {
                Node::Loop(kind, _) if kind.is_concurrent() => direction * parts[0][ancestor.depth],
                Node::Loop(..) => parts[0][ancestor.depth],
                _ => ancestor.child as i64,
            });
            events.push((order.collect_vec(), site.statement(), parts));
        }
    }
    events.sort_by(|a, b| a.0.cmp(&b.0));
    let mut memory = BTreeMap::new();
    for (_, statement, parts) in events {
        let cells = || {
            statement.accesses.iter().zip(&parts[2..]).map(|(a, at)| (a, (a.array.0, at.clone())))
        };
        let read = cells().filter(|(access, _)| access.reads);
        let read =
            read.map(|(_, cell)| memory.get(&cell).copied().unwrap_or(hash(&cell))).collect_vec();
        let value = match statement.work {
            Work::Source(_) => hash((statement.origin, &parts[1], read)),
            Work::WriteBack(_) => read[0],
        };
        memory.extend(cells().filter(|(access, _)| access.writes).map(|(_, cell)| (cell, value)));
    }
    memory.retain(|(array, _), _| {
        scop.arrays[*array].afterwards == crate::model::scop::Afterwards::Live
    });
    memory
}

fn pick<'a, T>(random: &mut TestRng, choices: &'a [T]) -> &'a T {
    &choices[random.next_u32() as usize % choices.len()]
}

/// The statements under one linear map, each with its own shift, and then the copies home.
fn random_loops(sketch: &Sketch, random: &mut TestRng) -> Node {
    let (outer, inner) =
        pick(random, &[("i", "j"), ("j", "i"), ("i", "-j"), ("i + j", "j"), ("-i", "j")]);
    let (shared, own) =
        *pick(random, &[("ss", ""), ("s", "s"), ("s", "i"), ("ps", ""), ("sp", ""), ("p", "s")]);
    let (mut fused, mut after) = (Vec::new(), Vec::new());
    for (at, statement) in sketch.scop.statements.iter().enumerate() {
        let shifts = [0, 0, 0, 1, 2].map(|shift| shift * statement.origin.0);
        let (down, across) = (pick(random, &shifts), pick(random, &shifts));
        let leaf = sketch.leaf(at, &format!("[i, j] -> [{outer} + {down}, {inner} + {across}]"));
        match statement.work {
            Work::Source(_) => fused.push(nest(own, [leaf])),
            Work::WriteBack(_) => after.push(nest("ss", [leaf])),
        }
    }
    nest("", [nest(shared, [Node::Sequence(fused)]), Node::Sequence(after)])
}

/// `root` with every array that has no home folded by `moduli`, or else not at all.
fn folded(sketch: &Sketch, root: Node, mut modulus: impl FnMut() -> Option<i64>) -> Node {
    let buffers = sketch.scop.array_ids().skip(sketch.original.arrays.len()).map(|array| {
        let axes = ["i", "j"].map(|index| match modulus() {
            Some(modulus) => (modulus.to_string(), format!("{index} mod {modulus}")),
            None => ("max(n, 1)".into(), index.into()),
        });
        Buffer {
            array,
            extents: axes.iter().map(|axis| sketch.parse(&format!("[({})]", axis.0))).collect(),
            layout: axes
                .iter()
                .map(|axis| sketch.parse(&format!("[i, j] -> [({})]", axis.1)))
                .collect(),
        }
    });
    Node::Scope(buffers.collect(), Box::new(root))
}

#[test]
fn accepted_plans_compute_the_same_and_contraction_keeps_them_accepted() {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let (mut accepted, mut rejected) = (0, 0);
    for kernel in KERNELS {
        let sketch = Sketch::new(kernel).expanded(Expansion::Privatize);
        let (original, scop) = (&sketch.original, &sketch.scop);
        let dependences = deps::analyse(scop).unwrap();
        let expected =
            run(original, &Node::from_schedule(original, &original::schedule(original)), 1);
        let mut judge = |root: Node| {
            let verdict =
                verify(original, &sketch.dependences, Plan { scop: scop.clone(), root }, false);
            *(if verdict.is_ok() { &mut accepted } else { &mut rejected }) += 1;
            verdict
        };
        for _ in 0..PLANS_PER_KERNEL {
            let loops = random_loops(&sketch, &mut random);
            if judge(folded(&sketch, loops.clone(), || None)).is_err() {
                continue;
            }
            let goal = *pick(&mut random, &[Goal::Speed, Goal::Memory]);
            let assigned = judge(storage::assign(scop, &dependences, loops.clone(), goal).unwrap());
            let guessed = judge(folded(&sketch, loops, || {
                *pick(&mut random, &[None, Some(1), Some(2), Some(3)])
            }));
            let direction = *pick(&mut random, &[1, -1]);
            for verified in [assigned.unwrap()].into_iter().chain(guessed) {
                let root = &verified.plan().root;
                assert!(run(scop, root, direction) == expected, "{kernel}\n{root:#?}");
                let loops = codegen::generate(original, &verified, None, &|_| false).unwrap();
                assert!(check_loops(loops).is_ok(), "{kernel}\n{}", verified.plan());
            }
        }
    }
    assert!(accepted > 100 && rejected > 100, "{accepted} accepted, {rejected} rejected");
}
