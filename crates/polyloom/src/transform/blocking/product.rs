//! Recognising a product among a band's statements, by how its accesses move.

use crate::cost::sizes;
use crate::cost::strides::Motion;

use crate::model::scop::{Access, Scop, Statement, StatementId, Work};
use crate::plan::fits_lanes;
use crate::transform::group::{Group, Member};
use crate::transform::interchange;
use crate::transform::lower::Lowering;
use crate::transform::order::Row;
use crate::transform::promote::is_promotable;
use itertools::Itertools;
use polyloom_isl::{Dim, Result};

/// In a shorter loop, a block would hold too little to repay loading and storing it.
const SHORTEST_LOOP: i64 = 8;

/// The loops are indices into the band.
#[derive(Clone, Debug)]
pub struct Product {
    pub statement: StatementId,
    /// The loop over the rows of a block, which are unrolled.
    pub down: usize,
    /// The loop over its columns, which lie in vector lanes.
    pub across: usize,
    /// The loop that accumulates.
    pub along: usize,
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
    let each = scop.statements.iter().map(|statement| is_product(scop, statement));
    each.process_results(|mut each| each.any(|found| found))
}

/// Whether the statement updates an element along one of three loops, from operands that each
/// ignore one of the others. It needs no schedule, and counts a scalar accumulator too.
pub fn is_product(scop: &Scop, statement: &Statement) -> Result<bool> {
    if !is_plain_update(scop, statement) {
        return Ok(false);
    }
    let space = statement.domain.space();
    let mut long = Vec::new();
    for at in 0..statement.depth() {
        let extent = sizes::extent(scop, &statement.domain, &space.coordinate(at))?;
        long.extend(extent.filter(|extent| extent.typical >= SHORTEST_LOOP).map(|_| at));
    }
    let used = |index: usize| -> Result<Vec<bool>> {
        let subscripts = statement.accesses[index].affine_subscripts().unwrap_or_default();
        let uses = |at| {
            subscripts
                .iter()
                .map(|subscript| subscript.involves_dims(Dim::In, at, 1))
                .process_results(|mut uses| uses.any(|used| used))
        };
        long.iter().map(|&at| uses(at)).collect()
    };
    let uses: Vec<Vec<bool>> = (0..statement.accesses.len()).map(used).try_collect()?;
    let Some(written) = statement.accesses.iter().position(|access| access.writes) else {
        return Ok(false);
    };
    let reads = |along: usize, yes: usize, no: usize| {
        uses.iter().any(|uses| uses[along] && uses[yes] && !uses[no])
    };
    let fits = |loops: Vec<usize>| {
        let [down, across, along] = loops[..] else { return false };
        !uses[written][along] && reads(along, down, across) && reads(along, across, down)
    };
    Ok((0..long.len()).permutations(3).any(fits))
}

/// Whether the statement makes one store, in three loops or more, and its accesses always happen.
fn is_plain_update(scop: &Scop, statement: &Statement) -> bool {
    let Work::Source(body) = &statement.work else { return false };
    let is_plain = |access: &Access| is_promotable(scop, access) && !access.conditional;
    statement.depth() >= 3
        && body.assignments().is_some()
        && statement.accesses.iter().filter(|access| access.writes).count() == 1
        && statement.accesses.iter().all(is_plain)
}

fn computes_with_counters(statement: &Statement) -> Result<bool> {
    let values = statement.values_outside_subscripts();
    let each = values.iter().map(|it| it.involves_dims(Dim::In, 0, statement.depth()));
    each.process_results(|mut each| each.any(|found| found))
}

impl Product {
    pub fn loops(&self) -> [usize; 3] {
        [self.down, self.across, self.along]
    }

    pub fn find(
        lowering: &Lowering,
        group: &Group,
        member: &Member,
        rows: &[Row],
    ) -> Result<Option<Product>> {
        let statement = group.statement(member);
        let has_own_loops = group.only(&[member.statement]).order.chain().0.len() > rows.len();
        if rows.len() < 3
            || !is_plain_update(group.scop, statement)
            || statement.domain.basic_set_count()? != 1
        {
            return Ok(None);
        }
        if has_own_loops && member.plain_counters().count() + rows.len() < statement.depth() {
            return Ok(None);
        }
        let mut moving = Vec::new();
        for at in 0..rows.len() {
            let is_long = group
                .extent(member, &rows[at])?
                .is_some_and(|extent| extent.typical >= SHORTEST_LOOP);
            moving.extend(
                interchange::motions(group, member, rows, at)?
                    .filter(|_| is_long)
                    .map(|motions| (at, motions)),
            );
        }
        let accesses = &statement.accesses;
        let Some(written) = accesses.iter().position(|access| access.writes) else {
            return Ok(None);
        };
        let mut accumulator = Vec::new();
        for (index, access) in accesses.iter().enumerate() {
            if access.array == accesses[written].array
                && access.relation.is_equal(&accesses[written].relation)?
            {
                accumulator.push(index);
            }
        }
        let element = &group.scop.array(accesses[written].array).element;
        let element_bytes = element.bytes().unwrap_or(8);

        let lanes = if fits_lanes(element) { lowering.machine.lanes(element_bytes) } else { 1 };

        let mut best: Option<(usize, Product)> = None;
        for loops in moving.iter().permutations(3) {
            let [(down, by_row), (across, by_column), (along, by_term)] = loops[..] else {
                continue;
            };
            let moves = |motions: &[Motion], index: usize| motions[index] != Motion::Still;
            let operands = |own: &[Motion], other: &[Motion]| {
                (0..accesses.len())
                    .filter(|&index| {
                        moves(by_term, index) && moves(own, index) && !moves(other, index)
                    })
                    .collect_vec()
            };
            let (row_operands, column_operands) =
                (operands(by_row, by_column), operands(by_column, by_row));
            let fits =
                !moves(by_term, written) && moves(by_row, written) && moves(by_column, written);
            if !fits || row_operands.is_empty() || column_operands.is_empty() {
                continue;
            }
            // Rows of the result matter most; then operands that need no transposing.
            let crossing =
                column_operands.iter().filter(|&&index| by_column[index] != Motion::Unit).count();
            let cost = 100 * usize::from(by_column[written] != Motion::Unit) + crossing;
            if best.as_ref().is_none_or(|(least, _)| cost <= *least) {
                let is_held =
                    |index| accumulator.contains(&index) || column_operands.contains(&index);
                let mut varying = (0..accesses.len()).filter(|&index| moves(by_column, index));
                let can_repeat_columns =
                    lanes > 1 && varying.all(is_held) && !computes_with_counters(statement)?;
                let product = Product {
                    can_repeat_columns,
                    statement: member.statement,
                    down: *down,
                    across: *across,
                    along: *along,
                    lanes: lanes as i64,
                    element_bytes: element_bytes as i64,
                    accumulator: accumulator.clone(),
                    column_operands,
                    row_operands: row_operands
                        .into_iter()
                        .map(|index| (index, by_term[index] == Motion::Far))
                        .collect(),
                };
                best = Some((cost, product));
            }
        }
        Ok(best.map(|(_, product)| product))
    }
}
