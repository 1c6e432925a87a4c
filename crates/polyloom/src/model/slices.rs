//! Rows and planes of one array that parameters choose, as arrays of their own.
//!
//! ```c
//! u[to][x] = u[from][x - 1] + u[from][x + 1];    /* a recurrence, but only if to == from */
//! ```
//!
//! A dependence that needs an equality between parameters is rarely there, and a plan that allows
//! for it is slow for all other values. So the model assumes that the slices differ, which the
//! output tests. They then overlap no more than two arrays do, and become two. That keeps the
//! context convex: with `to < from or to > from` in it, every relation would have twice the pieces.
//!
//! In a flat array the parameters are offsets, as in `u[to * n + x]`. Where each of two slices has
//! an offset of its own, the model assumes that their ranges lie apart.
//!
//! Only parameters that bound no loop count. An equality of the others, as for `u[0]` and
//! `u[n - 1]`, is a small size. An array stays whole if some access crosses its slices.

use super::scop::assumptions::{Assumption, Test};
use super::scop::{Access, Afterwards, ArrayId, Scop, Statement};
use super::symbolic::sets;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use polyloom_isl::{Dim, Map, PwAff, Result, Set};

/// Each pair of slices is compared.
const MOST_SLICES: usize = 32;

/// The accesses of an array that have the same fixed subscripts and offsets.
struct Slice {
    /// For each subscript, its value if no iterator changes that.
    fixed: Vec<Option<PwAff>>,
    /// The selectors in the other subscripts.
    offsets: Vec<usize>,
    /// The indices of the statement and of the access.
    accesses: Vec<(usize, usize)>,
    is_written: bool,
}

impl Slice {
    fn has_offset_unlike(&self, other: &Slice) -> bool {
        self.offsets.iter().any(|at| !other.offsets.contains(at))
    }

    /// A convex set that holds its elements.
    fn hull(&self, scop: &Scop) -> Set {
        let elements = self.accesses.iter().map(|&(statement, access)| {
            let statement = &scop.statements[statement];
            statement.domain.apply(&statement.accesses[access].relation).remove_divs()
        });
        let all = elements.reduce(|all, next| all.union(&next)).expect("a slice has an access");
        all.simple_hull().to_set()
    }
}

pub fn separate(mut scop: Scop) -> Result<Scop> {
    let mut selectors = Vec::new();
    for (at, parameter) in scop.parameters.iter().enumerate() {
        let is_free = |it: &Statement| it.domain.involves_dims(Dim::Param, at, 1) == Ok(false);
        if parameter.known_value.is_none() && scop.statements.iter().all(is_free) {
            selectors.push(at);
        }
    }
    for array in scop.array_ids() {
        let slices = slices_of(&scop, array, &selectors)?;
        separate_slices(&mut scop, array, &slices, &selectors)?;
    }
    Ok(scop)
}

/// None unless the array is written, and has a subscript with one of the `selectors`.
fn slices_of(scop: &Scop, array: ArrayId, selectors: &[usize]) -> Result<Vec<Slice>> {
    let own = || {
        scop.statements.iter().enumerate().flat_map(move |(at, statement)| {
            let accesses = statement.accesses.iter().enumerate();
            accesses.filter(move |(_, it)| it.array == array).map(move |(own, it)| ((at, own), it))
        })
    };
    let mut subscripts = own().flat_map(|(_, it)| &it.subscripts).filter_map(|it| it.as_affine());
    let mut slices: Vec<Slice> = Vec::new();
    if scop.array(array).home.is_none()
        || !own().any(|(_, access)| access.writes)
        || !subscripts.any(|it| has_any(it, selectors))
    {
        return Ok(slices);
    }
    for (id, access) in own() {
        let fixed = fixed_subscripts(&scop.statements[id.0], access);
        let moving = access.subscripts.iter().zip(&fixed).filter(|(_, value)| value.is_none());
        let moving = moving.filter_map(|(subscript, _)| subscript.as_affine()).collect_vec();
        let is_offset = |at: &usize| moving.iter().any(|it| has_any(it, &[*at]));
        let offsets = selectors.iter().copied().filter(is_offset).collect_vec();
        let is_same = |slice: &&mut Slice| {
            slice.offsets == offsets
                && slice.fixed.len() == fixed.len()
                && slice.fixed.iter().zip(&fixed).all(|pair| match pair {
                    (Some(a), Some(b)) => a.is_equal(b) == Ok(true),
                    (a, b) => a.is_none() && b.is_none(),
                })
        };
        if let Some(slice) = slices.iter_mut().find(is_same) {
            slice.accesses.push(id);
            slice.is_written |= access.writes;
        } else if slices.len() < MOST_SLICES {
            slices.push(Slice { fixed, offsets, accesses: vec![id], is_written: access.writes });
        } else {
            return Ok(Vec::new());
        }
    }
    Ok(slices)
}

fn has_any(function: &PwAff, parameters: &[usize]) -> bool {
    parameters.iter().any(|&at| function.involves_dims(Dim::Param, at, 1) == Ok(true))
}

fn fixed_subscripts(statement: &Statement, access: &Access) -> Vec<Option<PwAff>> {
    let fixed = |value: &PwAff| {
        let value = if sets::varies(value) { value.gist(&statement.domain) } else { value.clone() };
        (!sets::varies(&value)).then(|| sets::at_depth(&value, 0))
    };
    access.subscripts.iter().map(|subscript| fixed(subscript.as_affine()?)).collect()
}

/// Gives each group of slices that usually meet an array, if that rids a loop of a dependence.
fn separate_slices(
    scop: &mut Scop,
    array: ArrayId,
    slices: &[Slice],
    selectors: &[usize],
) -> Result<()> {
    let (mut groups, mut rare) = (UnionFind::new(slices.len()), Vec::new());
    for ((a, first), (b, second)) in slices.iter().enumerate().tuple_combinations() {
        let pairs = first.fixed.iter().zip(&second.fixed);
        let equal = pairs.filter_map(|(a, b)| Some(a.as_ref()?.eq_set(b.as_ref()?).params()));
        let meeting = equal.fold(scop.space.universe(), |all, next| all.intersect(&next));
        if meeting.is_empty()? {
            continue;
        }
        let meeting = meeting.coalesce().detect_equalities();
        if is_unusual(&meeting, selectors)? {
            rare.push((a, b, meeting));
        } else if first.has_offset_unlike(second) && second.has_offset_unlike(first) {
            let [own, other] = [first, second].map(|slice| slice.hull(scop));
            let are_touched = own.params().intersect(&other.params());
            rare.push((a, b, own.intersect(&other).params().remove_divs().gist(&are_touched)));
        } else {
            groups.union(a, b);
        }
    }
    let groups = groups.into_labeling();
    let is_written = |a: usize| {
        slices.iter().zip(&groups).any(|(it, &group)| it.is_written && group == groups[a])
    };
    rare.retain(|&(a, b, _)| groups[a] != groups[b] && (is_written(a) || is_written(b)));
    let mut accesses = rare
        .iter()
        .flat_map(|&(a, b, _)| slices[a].accesses.iter().cartesian_product(&slices[b].accesses));
    if !accesses.any(|(&a, &b)| is_carried(scop, a, b) == Ok(true)) {
        return Ok(());
    }
    let meetings = rare.into_iter().map(|(.., meeting)| meeting);
    let meetings = meetings.fold(scop.space.empty(), |all, next| all.union(&next).coalesce());
    if scop.context.is_subset(&meetings)? {
        return Ok(());
    }
    assume_outside(scop, array, &meetings, selectors)?;
    // The next call may read a slice that this one only writes.
    if scop.arrays[array.0].afterwards == Afterwards::DeadUnlessLiveIn {
        scop.arrays[array.0].afterwards = Afterwards::Live;
    }
    for &group in groups.iter().unique().skip(1) {
        scop.arrays.push(scop.array(array).clone());
        let members = slices.iter().zip(&groups).filter(|(_, own)| **own == group);
        for &(statement, access) in members.flat_map(|(slice, _)| &slice.accesses) {
            scop.statements[statement].accesses[access].array = ArrayId(scop.arrays.len() - 1);
        }
    }
    Ok(())
}

/// Whether every part of a set of parameters has an equality with one of the `selectors`.
fn is_unusual(parameters: &Set, selectors: &[usize]) -> Result<bool> {
    for part in parameters.compute_divs().basic_sets()? {
        let constraints = part.constraints()?;
        let mut equalities = constraints.iter().filter(|it| it.is_equality() == Ok(true));
        if !equalities.any(|it| has_any(&it.expression().to_piecewise(), selectors)) {
            return Ok(false);
        }
    }
    // The parts of a remainder may add up to everything.
    Ok(!parameters.complement().is_empty()?)
}

/// Whether two accesses conflict in different iterations of the loops around both.
fn is_carried(scop: &Scop, a: (usize, usize), b: (usize, usize)) -> Result<bool> {
    let shared = scop.statements[a.0].shared_loops(&scop.statements[b.0]);
    let access = |(statement, index): (usize, usize)| &scop.statements[statement].accesses[index];
    if shared == 0 || !(access(a).writes || access(b).writes) {
        return Ok(false);
    }
    let touched = |id: (usize, usize)| -> Map {
        let Statement { domain, loops, .. } = &scop.statements[id.0];
        let relation = access(id).relation.intersect_domain(domain);
        relation.project_out(Dim::In, shared, loops.len() - shared)
    };
    let pairs = touched(a).apply_range(&touched(b).reverse());
    Ok(!pairs.is_subset(&pairs.domain().identity())?)
}

/// One test for each part, so that no test multiplies out the others. They precede the dearer
/// tests for overlap.
fn assume_outside(
    scop: &mut Scop,
    array: ArrayId,
    meetings: &Set,
    selectors: &[usize],
) -> Result<()> {
    for part in meetings.basic_sets()? {
        let usual = part.to_set().complement().coalesce();
        let is_known = |it: &Assumption| matches!(&it.test, Test::Parameters(known) if known.plain_is_equal(&usual) == Ok(true));
        if scop.assumptions.iter().any(is_known) {
            continue;
        }
        let parameters = scop.parameters.iter().enumerate();
        let used = parameters.filter(|(at, _)| {
            selectors.contains(at) && usual.involves_dims(Dim::Param, *at, 1) == Ok(true)
        });
        let names = used.map(|(_, parameter)| format!("`{}`", parameter.name)).join(", ");
        let text = format!("the parts of `{}` chosen by {names} differ", scop.array(array).name);
        let is_overlap_test = |it: &Assumption| matches!(it.test, Test::Disjoint(_));
        let at = scop.assumptions.iter().position(is_overlap_test);
        let assumption = Assumption { test: Test::Parameters(usual), text };
        scop.assumptions.insert(at.unwrap_or(scop.assumptions.len()), assumption);
    }
    Ok(())
}
