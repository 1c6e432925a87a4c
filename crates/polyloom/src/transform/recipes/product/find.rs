//! Recognising a product among a band's statements, by how its accesses move.

use crate::cost::sizes;
use crate::cost::strides::Motion;
use crate::model::scop::{Access, Scop, Statement, StatementId, Work};
use crate::plan::fits_lanes;
use crate::target::machine::Machine;
use crate::target::tuning::product::SHORTEST_LOOP;
use crate::transform::promote::is_plain;
use crate::transform::{Fallible, Group, Member, Row};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result};

#[derive(Clone, Debug)]
pub struct Product {
    pub statement: StatementId,
    /// As indices into the band: the loop over the rows of a block, which are unrolled; that over
    /// its columns, which lie in vector lanes; and the one that accumulates.
    pub loops: [usize; 3],
    pub lanes: i64,
    pub element_bytes: i64,
    /// The accesses of the element that accumulates.
    pub accumulator: Vec<usize>,
    /// The reads that differ between columns but not between rows.
    pub column_operands: Vec<usize>,
    /// The reads that differ between rows but not between columns, each with whether it crosses
    /// memory as it accumulates.
    pub row_operands: Vec<(usize, bool)>,
    /// Whether columns differ only in their accumulators and operands, so that a vector with
    /// lanes to spare can repeat its last column in them.
    pub can_repeat_columns: bool,
}

pub fn has_product(scop: &Scop) -> Result<bool> {
    scop.statements.iter().try_any(|statement| is_product(scop, statement))
}

/// Whether the statement updates an element along one of three loops, from operands that each
/// ignore one of the others. It needs no schedule, and counts a scalar accumulator too.
pub fn is_product(scop: &Scop, statement: &Statement) -> Result<bool> {
    let Some(written) = only_store(scop, statement) else { return Ok(false) };
    let long = (0..statement.depth()).try_filter(|&at| {
        let extent =
            sizes::extent(scop, &statement.domain, &statement.domain.space().coordinate(at))?;
        Ok(extent.is_some_and(|extent| extent.typical >= SHORTEST_LOOP))
    })?;
    let moves = |at: usize| {
        let uses = |access: &Access| involve(access.affine_subscripts().unwrap_or_default(), at, 1);
        statement.accesses.iter().map(uses).try_collect()
    };
    let moves: Vec<Vec<bool>> = long.into_iter().map(moves).try_collect()?;
    Ok(moves.iter().permutations(3).any(|loops| operands(&loops, written).is_some()))
}

/// The reads that differ only between rows, and only between columns, if there are both and the
/// element `written` accumulates. For rows, columns and terms, `moves` says which accesses move.
fn operands(moves: &[&Vec<bool>], written: usize) -> Option<[Vec<usize>; 2]> {
    let sides = [(moves[0], moves[1]), (moves[1], moves[0])].map(|(own, other)| {
        (0..own.len()).filter(|&at| moves[2][at] && own[at] && !other[at]).collect_vec()
    });
    (!moves[2][written] && sides.iter().all(|side| !side.is_empty())).then_some(sides)
}

/// The statement's write, if it makes just one, in three loops or more, and its accesses always happen.
fn only_store(scop: &Scop, statement: &Statement) -> Option<usize> {
    let Work::Source(body) = &statement.work else { return None };
    let is_simple = statement.depth() >= 3
        && body.assignments().is_some()
        && statement.accesses.iter().all(|access| is_plain(scop, access));
    statement.accesses.iter().positions(|it| it.writes).exactly_one().ok().filter(|_| is_simple)
}

/// Whether any of the functions depends on one of `count` iterators from `first` on.
fn involve(functions: Vec<&PwAff>, first: usize, count: usize) -> Result<bool> {
    functions.iter().try_any(|function| function.involves_dims(Dim::In, first, count))
}

impl Product {
    pub fn find(
        group: &Group,
        member: &Member,
        rows: &[Row],
        machine: &Machine,
    ) -> Result<Option<Product>> {
        let statement = group.statement(member);
        let Some(written) = only_store(group.scop, statement) else { return Ok(None) };
        let has_own_loops = group.only(&[member.statement]).order.chain().0.len() > rows.len()
            && member.plain_counters().count() + rows.len() < statement.depth();
        if rows.len() < 3 || has_own_loops || statement.domain.basic_set_count()? != 1 {
            return Ok(None);
        }
        let mut long = Vec::new();
        for at in (0..rows.len()).try_filter(|&at| group.spans(member, &rows[at], SHORTEST_LOOP))? {
            let Some(motions) = group.motions(member, rows, at)? else { continue };
            long.push((at, motions.iter().map(|&it| it != Motion::Still).collect_vec(), motions));
        }
        let candidates = long.iter().permutations(3).filter_map(|loops| {
            let moves = loops.iter().map(|(_, moves, _)| moves).collect_vec();
            let sides =
                operands(&moves, written).filter(|_| moves[0][written] && moves[1][written]);
            Some((loops, sides?))
        });
        // Rows of the result matter most; then operands that need no transposing. Of equals, the
        // last has the loops that were innermost.
        let best = candidates.max_by_key(|(loops, [_, columns])| {
            let crosses = |&index: &usize| loops[1].2[index] != Motion::Unit;
            std::cmp::Reverse((crosses(&written), columns.iter().copied().filter(crosses).count()))
        });
        let Some((loops, [row_operands, column_operands])) = best else { return Ok(None) };

        let (accesses, result) = (&statement.accesses, &statement.accesses[written]);
        let accumulator = (0..accesses.len()).try_filter(|&at| {
            Ok(accesses[at].array == result.array
                && accesses[at].relation.is_equal(&result.relation)?)
        })?;
        let element = &group.scop.array(result.array).element;
        let element_bytes = element.bytes().unwrap_or(8);
        let lanes = if fits_lanes(element) { machine.lanes(element_bytes) } else { 1 };
        let is_held = |index| accumulator.contains(&index) || column_operands.contains(&index);
        let can_repeat_columns = lanes > 1
            && loops[1].1.iter().positions(|&moves| moves).all(is_held)
            && !involve(statement.values_outside_subscripts(), 0, statement.depth())?;
        let crosses = |index: usize| (index, loops[2].2[index] == Motion::Far);
        Ok(Some(Product {
            statement: member.statement,
            loops: [0, 1, 2].map(|at| loops[at].0),
            lanes: lanes as i64,
            element_bytes: element_bytes as i64,
            accumulator,
            column_operands,
            row_operands: row_operands.into_iter().map(crosses).collect(),
            can_repeat_columns,
        }))
    }
}
