//! Where it pays to run the updates of an accumulation in another order. See `docs/reductions.md`.

use super::{Lowering, locality};
use crate::cost::sizes;
use crate::cost::strides::{self, Motion};
use crate::deps::{AccessId, Dependences, Kind};
use crate::diag::Gain;
use crate::model::reduction::Update;
use crate::model::scop::{Scop, StatementId};
use crate::options::Options;
use crate::plan::Node;
use crate::target::tuning::table::SIDE;
use crate::target::tuning::total::{SHORTEST_LOOP, STRETCH};
use crate::transform::reassociate::{self, Totals};
use crate::transform::recipes::product;
use crate::transform::recipes::table::{self, Table};
use crate::transform::{Fallible, Group};
use itertools::Itertools;
use polyloom_isl::Result;

/// The model with those updates declared to commute whose reordering is allowed and likely to
/// pay. `None` if there are none.
pub fn unordered(scop: &Scop, strict: &Dependences, options: &Options) -> Result<Option<Scop>> {
    let pays = |id, update: &Update| {
        Ok(table::is_filled_by(scop, strict, id, update)? || runs_best_along(scop, id, update)?)
    };
    reassociate::declare(scop, |update| update.may_commute(scop, options.reassociate), pays)
}

/// A table in tiles, apart from the statements that only use it.
pub fn table(at: Lowering, group: &Group) -> Result<Option<Node>> {
    if group.depth() > 0 || group.edges.iter().all(|edge| edge.dependence.kind != Kind::Commuting) {
        return Ok(None);
    }
    let components = group.components();
    if components.iter().try_find_map(|component| Table::find(&group.only(component)))?.is_none() {
        return Ok(None);
    }
    // The statements that give the cells their first values may stay with the table.
    let Some(table) = Table::find(group)? else { return at.each(group, &components).map(Some) };
    let text = format!("tiles of {SIDE} x {SIDE} cells, whose terms from other tiles come first");
    at.note(group, Gain::Tiled, text);
    note_rounding(at, group);
    // Wavefronts are threaded, or nothing is.
    let inside = |at: Lowering, tile: &Group| {
        table.tile(tile, &|part| Lowering { may_thread: false, ..at }.lower(part))
    };
    at.tile(group, table.tiles(), inside).map(Some)
}

/// The group with the totals of its deepest statements in promotions around it.
pub fn totals(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let (writes, is_major) =
        (reassociate::repeated_updates(group), |id: &AccessId| group.is_deepest(id.statement));
    if !writes.iter().any(is_major) {
        return Ok(None);
    }
    let totals = Totals::find(group, &writes)?;
    let disturbs = |part: &Vec<StatementId>| part.iter().any(|id| totals.disturbing.contains(id));
    let components = group.components();
    let parts =
        components.chunk_by(|a, b| disturbs(a) == disturbs(b)).map(|it| it.concat()).collect_vec();
    if parts.len() > 1 {
        return at.each(group, &parts).map(Some);
    }
    if totals.accesses().any(|id| is_major(&id)) {
        // Jamming would save only loads and stores of what is in registers already.
        let blocked = group.deepest().iter().all(|member| {
            let writes = group.statement(member).accesses.iter().positions(|access| access.writes);
            let mut writes = writes.map(|index| AccessId { statement: member.statement, index });
            writes.all(|write| totals.accesses().contains(&write))
        });
        let nest =
            totals.promoted(at.promoter, group, |free| loops(Lowering { blocked, ..at }, free))?;
        note_rounding(at, &group.only(&totals.accesses().map(|id| id.statement).collect_vec()));
        return Ok(Some(nest));
    }
    // Tiles and jamming would keep the order that the rows' lanes are about to give up.
    let is_rounded =
        |id: &AccessId| group.scop.array(id.of(group.scop).array).element.as_integer().is_none();
    let rounded = writes.into_iter().filter(|write| is_major(write) && is_rounded(write));
    let in_lanes =
        totals.disturbing.is_empty() && rounded.try_any(|write| is_innermost(group, write))?;
    in_lanes.then(|| locality::next_loop(at, group)).transpose()
}

/// A single loop is shared among threads in stretches, so that each stretch can be vectorized.
fn loops(at: Lowering, group: &Group) -> Result<Node> {
    let band = locality::best_order(group, group.band()?)?;
    if let [row] = &band.rows[..]
        && locality::innermost(group, &band)?.is_some()
        && let Some(threads) = at.threads(group, row, 1)?
    {
        return at.place(group, &row.tiles(STRETCH), Some(threads));
    }
    at.lower(group)
}

/// Whether the loop that best runs innermost is the one along which `write` accumulates.
fn is_innermost(group: &Group, write: AccessId) -> Result<bool> {
    let band = group.band()?;
    let Some(at) = locality::innermost(group, &band)? else { return Ok(false) };
    let motions = group.motions(group.member(write.statement), &band.rows, at)?;
    Ok(motions.is_some_and(|motions| motions[write.index] == Motion::Still))
}

/// Tells the user if reordering the group's updates changes how they round.
fn note_rounding(at: Lowering, group: &Group) {
    for member in &group.members {
        if group.statement(member).unordered_updates(group.scop).iter().any(|it| !it.is_exact()) {
            let text =
                "floating-point updates run in another order, as --reassociate or the flags allow";
            at.note_at(Some(member.statement), Gain::Reassociated, text);
        }
    }
}

/// Whether the update is best run along its own accumulation, not across many of them.
fn runs_best_along(scop: &Scop, id: StatementId, update: &Update) -> Result<bool> {
    let statement = scop.statement(id);
    let (space, depth) = (statement.domain.space(), statement.depth());
    let (mut long, mut along) = (0, 0);
    for at in 0..depth {
        let extent = sizes::extent(scop, &statement.domain, &space.coordinate(at))?;
        if extent.is_none_or(|extent| extent.typical < SHORTEST_LOOP) {
            continue;
        }
        let step = strides::unit_step(depth, at);
        let motions = statement.accesses.iter().map(|access| strides::motion(scop, access, &step));
        let motions: Vec<Motion> = motions.try_collect()?;
        long += 1;
        if motions[update.accesses[0]] == Motion::Still {
            along += 1;
        } else if !motions.contains(&Motion::Far) {
            let written = statement.accesses[update.accesses[0]].array;
            let mut others = statement.accesses.iter().zip(&motions);
            // A loop that only repeats the nest, as over time, is no better to run innermost.
            if others.any(|(access, &motion)| access.array != written && motion != Motion::Still) {
                return Ok(false);
            }
        }
    }
    // Compilers vectorize an exact accumulation along one row by themselves.
    let enough = if update.is_exact() { long.clamp(1, 2) } else { 1 };
    Ok(along >= enough && (along == long || long < 3 || !product::has_product(scop)?))
}
