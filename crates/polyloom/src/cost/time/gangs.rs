//! Whether the gangs of an innermost loop beat what the compiler makes of it.

use super::dataflow::Dataflow;
use super::layout::Layouts;
use super::pace::Compiler;
use super::unroll::{Item, Unroller, has_loop};
use super::{Role, walk};
use crate::loops::{Draft, Index, Indexer, Kind, Loop, Stmt, Storage};
use crate::model::scop::Scop;
use crate::target::machine::Machine;
use crate::target::prices::MARGIN;
use polyloom_isl::Result;

/// The length at which the two are compared, unless the loop has its own.
const TRIPS: i128 = 256;

/// Drops the gangs that do not.
pub fn prune(scop: &Scop, draft: &mut Draft, machine: &Machine) -> Result<()> {
    if !draft
        .body
        .iter()
        .any(|it| it.any(&|it| matches!(&it.kind, Kind::For(it) if !it.gangs.is_empty())))
    {
        return Ok(());
    }
    let (dialect, mut indexer) = (&scop.region.dialect, Indexer::named(scop));
    indexer.parameters.clone_from(&draft.parameters);
    let layouts =
        &Layouts::new(&indexer, &draft.storages, &Unroller::new(scop, &draft.parameters))?;
    let compiler = Compiler {
        dialect,
        vector_bytes: machine.vector_bytes as f64,
        has_mask_registers: false,
        layouts,
        role: Role::Original,
    };
    let judge = Judge { scop, storages: &draft.storages, compiler, parameters: &draft.parameters };
    judge.statements(&mut draft.body);
    Ok(())
}

struct Judge<'a> {
    scop: &'a Scop,
    storages: &'a [Storage],
    parameters: &'a [crate::loops::Name],
    compiler: Compiler<'a>,
}

impl Judge<'_> {
    fn statements(&self, body: &mut [Stmt]) {
        for Stmt { kind, body, .. } in body {
            match kind {
                Kind::For(header)
                    if !header.gangs.is_empty() && !body.iter().any(Stmt::has_loop) =>
                {
                    let scalar = Loop { gangs: Vec::new(), ..(**header).clone() };
                    if self.time(header, body) * MARGIN > self.time(&scalar, body) {
                        header.gangs.clear();
                    }
                }
                _ => self.statements(body),
            }
        }
    }

    /// Of one run, in the first cache.
    fn time(&self, header: &Loop, body: &[Stmt]) -> f64 {
        let sign = if header.counts_down { -1 } else { 1 };
        let trips = header.trip_count().unwrap_or(TRIPS);
        let last = header.first.clone().plus(sign * (trips - 1), &header.step);
        let whole = Stmt {
            kind: Kind::For(Box::new(Loop { last, ..header.clone() })),
            node: None,
            body: body.to_vec(),
        };
        let items = Unroller { keeps_loops: true, ..Unroller::new(self.scop, self.parameters) }
            .items(&[whole]);
        let one = |item: &Item| {
            let Item::Loop(own, body) = item else { return 0.0 };
            let length = own.last.clone().plus(-1, &own.first).as_number().unwrap_or(0) * sign;
            let trips = (length.div_euclid(own.step.as_number().unwrap_or(1)) + 1).max(0);
            // The compiler does not know a length that was made up.
            let own = &if header.trip_count().is_some() {
                (**own).clone()
            } else {
                Loop { last: Index::variable(&"n".into()), ..(**own).clone() }
            };
            let flow = Dataflow::of(&self.scop.region, self.storages, Some(own), body);
            // Compilers gather along a stride as well as a gang does, but seldom through a table.
            let looks_up = flow.accesses.iter().any(|it| it.follows_data);
            let role = if looks_up { Role::Plan } else { Role::Original };
            let compiler = Compiler { role, ..self.compiler };
            let mut leaves = 0;
            body.iter().for_each(|it| {
                _ = it.any(&mut |it| {
                    leaves += usize::from(matches!(it, Item::Leaf(..)));
                    false
                })
            });
            walk::in_full(
                &compiler.pace(Some(own), &flow, leaves, !has_loop(body), None),
                trips as f64,
            )
        };
        items.iter().map(one).sum()
    }
}
