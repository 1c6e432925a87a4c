//! What a group's loops look like: how long they are, how accesses move along them, and which
//! statements recur in them.

use super::{Fallible, Group, Member, Row};
use crate::cost::sizes::{self, Extent};
use crate::cost::strides::{self, Motion};
use crate::model::scop::{Access, StatementId};
use itertools::Itertools;
use polyloom_isl::Result;

impl Group<'_> {
    /// The members that lie in the most loops of the text, which do most of the work.
    pub fn deepest(&self) -> Vec<&Member> {
        self.members.iter().max_set_by_key(|member| self.statement(member).depth())
    }

    /// The number of loops of the text around the deepest members.
    pub fn text_depth(&self) -> usize {
        self.statements().map(|statement| statement.depth()).max().unwrap_or(0)
    }

    /// Whether this statement of the group is among the deepest.
    pub fn is_deepest(&self, id: StatementId) -> bool {
        self.scop.statement(id).depth() == self.text_depth()
    }

    pub fn extent(&self, member: &Member, row: &Row) -> Result<Option<Extent>> {
        sizes::extent(self.scop, &self.statement(member).domain, row.of(member.statement))
    }

    /// Whether the member typically has at least so many `iterations` of `row`.
    pub fn spans(&self, member: &Member, row: &Row, iterations: i64) -> Result<bool> {
        Ok(self.extent(member, row)?.is_some_and(|extent| extent.typical >= iterations))
    }

    /// The most iterations that `row` can have as the member's next loop, if that is a constant.
    pub fn length(&self, member: &Member, row: &Row) -> Result<Option<i64>> {
        let (domain, counter) = (&self.statement(member).domain, row.of(member.statement));
        let outer = domain.space().function(&member.plain_counters().cloned().collect_vec());
        let outer = outer.to_map().intersect_domain(&domain.remove_divs());
        let values = outer.reverse().apply_range(&counter.to_map());
        let gaps = values.reverse().apply_range(&values).deltas();
        let widest = gaps.max_value(&gaps.space().coordinate(0));
        if widest.is_nan()? {
            return Ok(Some(0));
        }
        Ok(widest.integer()?.map(|gap| gap.saturating_add(1)))
    }

    /// The member's step when the loop `rows[moving]` advances and all its other loops stand still.
    pub fn step(&self, member: &Member, rows: &[Row], moving: usize) -> Result<Option<Vec<i64>>> {
        let id = member.statement;
        let others = (0..rows.len()).filter(|&at| at != moving).map(|at| rows[at].of(id));
        strides::direction(
            rows[moving].of(id),
            &member.plain_counters().chain(others).collect_vec(),
        )
    }

    /// How each of the member's accesses moves along `rows[moving]`, if the member does.
    pub fn motions(
        &self,
        member: &Member,
        rows: &[Row],
        moving: usize,
    ) -> Result<Option<Vec<Motion>>> {
        let Some(step) = self.step(member, rows, moving)? else { return Ok(None) };
        let motion = |access: &Access| strides::motion(self.scop, access, &step);
        self.statement(member).accesses.iter().map(motion).try_collect().map(Some)
    }

    /// The cycles of dependences that `row` carries as the next loop, each as its statements.
    pub fn recurrences(&self, row: &Row) -> Result<Vec<Vec<StatementId>>> {
        self.components().into_iter().try_filter(|component| self.only(component).carries(row))
    }
}
