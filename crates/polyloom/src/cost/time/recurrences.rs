//! What one iteration of a loop hands to later ones: how long they wait for it, and whether vector
//! code could keep that order.

use super::Role;
use super::dataflow::{Access, Cell, Dataflow};
use super::pace::Compiler;
use crate::loops::{Atom, Index, Loop};
use crate::plan::LoopKind;
use crate::target::processor::FORWARDING_CYCLES;
use itertools::Itertools;

/// What the loop carries from one iteration to later ones.
#[derive(Default)]
pub struct Recurrences {
    pub cycles: f64,
    /// Of the sums that vector code has to add lane by lane.
    pub ordered_cycles: f64,
    pub forbids_vectors: bool,
}

impl Compiler<'_> {
    pub fn recurrences(&self, header: &Loop, flow: &Dataflow) -> Recurrences {
        let mut found = Recurrences::default();
        let is_free = matches!(header.kind, LoopKind::Independent) && header.partials.is_empty();
        let accesses = flow.accesses.iter().enumerate();
        // Only the last write of a cell reaches the next iteration.
        let writes = accesses.clone().rev().filter(|it| it.1.written.is_some());
        let by_object =
            accesses.filter(|it| it.1.written.is_none()).into_group_map_by(|it| it.1.cell.object);
        for (at, write) in writes.unique_by(|it| &it.1.cell).filter(|_| !is_free) {
            found.forbids_vectors |= write.follows_data;
            let chains = write.written.map_or(&[][..], |number| &flow.nodes[number].chains);
            for &(place, read) in by_object.get(&write.cell.object).into_iter().flatten() {
                let Some(distance) = distance(header, &write.cell, &read.cell) else {
                    found.forbids_vectors |=
                        write.moves && !read.moves && sweeps(header, &write.cell, &read.cell);
                    continue;
                };
                let chain = chains.iter().find(|it| it.access == place);
                match (write.moves, distance, chain) {
                    (true, 0, _) => {}
                    (false, _, Some(chain)) => {
                        let may_regroup = self.dialect.reorders_sums || !header.partials.is_empty();
                        let delay = if self.is_reloaded(write, flow) {
                            2.0 * FORWARDING_CYCLES
                        } else {
                            0.0
                        };
                        found.cycles = found.cycles.max(chain.cycles + delay);
                        found.forbids_vectors |= delay > 0.0;
                        if chain.is_associative && chain.rounds && !may_regroup {
                            found.ordered_cycles = found.ordered_cycles.max(chain.cycles);
                            found.forbids_vectors |= self.dialect.is_clang;
                        }
                        found.forbids_vectors |= !chain.is_associative;
                    }
                    // A value that one iteration leaves for the next is no reduction, and a chain
                    // through two such cells takes two iterations.
                    (false, _, None) => {
                        let cycles = chains.iter().map(|it| it.cycles).fold(0.0, f64::max);
                        found.cycles = found.cycles.max(cycles / 2.0);
                        found.forbids_vectors |= !self.dialect.is_clang || !chains.is_empty();
                    }
                    (true, 1.., Some(chain)) => {
                        // Compilers keep what the last iteration stored in a register.
                        // A plan must not count on that beside other stores.
                        let stores =
                            flow.accesses.iter().filter(|it| it.moves && it.written.is_some());
                        let is_kept = distance == 1
                            && !self.is_reloaded(write, flow)
                            && (self.role == Role::Original || stores.count() == 1);
                        let delay = if is_kept { 0.0 } else { FORWARDING_CYCLES };
                        let cycles = (chain.cycles + delay) / distance as f64;
                        found.cycles = found.cycles.max(cycles);
                        found.forbids_vectors |= distance < 8;
                    }
                    // Vector code does each access for all lanes before the next.
                    _ => {
                        found.forbids_vectors |=
                            distance.abs() < 8 && (distance > 0) == (place < at)
                    }
                }
            }
        }
        found
    }

    /// Whether an element that the loop accumulates in has to be loaded anew in each iteration, since
    /// another store might have changed it.
    fn is_reloaded(&self, total: &Access, flow: &Dataflow) -> bool {
        let others =
            flow.accesses.iter().filter(|it| it.written.is_some() && it.cell != total.cell);
        let mut others = others.filter(|it| it.moves);
        !total.cell.coordinates.is_empty()
            && others.any(|it| self.layouts.may_overlap(it.cell.object, total.cell.object))
    }
}

/// What one iteration adds to a coordinate, unless that varies.
pub fn slope(coordinate: &Index, header: &Loop) -> Option<i128> {
    let step = header.step.as_number().unwrap_or(1) * if header.counts_down { -1 } else { 1 };
    let mut moving = coordinate.terms.iter().filter(|(atom, _)| atom.mentions(&header.counter));
    moving.try_fold(0, |sum, (atom, factor)| match atom {
        Atom::Variable(_) => Some(sum + factor * step),
        _ => None,
    })
}

/// How many iterations after it is written a cell is read, if there is such a number.
fn distance(header: &Loop, written: &Cell, read: &Cell) -> Option<i128> {
    (written.fields == read.fields).then_some(())?;
    let mut found = None;
    for (written, read) in written.coordinates.iter().zip(&read.coordinates) {
        let gap = written.clone().plus(-1, read).as_number()?;
        match slope(written, header).unwrap_or(1) {
            0 => (gap == 0).then_some(())?,
            slope => (gap % slope == 0 && *found.get_or_insert(gap / slope) == gap / slope)
                .then_some(())?,
        }
    }
    Some(found.unwrap_or(0))
}

/// Whether a loop that writes along a row is likely to pass an element of it that it also reads. It
/// is not if that element's subscript bounds the loop.
fn sweeps(header: &Loop, written: &Cell, read: &Cell) -> bool {
    let Some(((_, row), (fixed, own))) =
        written.coordinates.split_last().zip(read.coordinates.split_last())
    else {
        return false;
    };
    let bounds = |(atom, _): &(Atom, i128)| matches!(atom, Atom::Variable(it) if header.first.mentions(it) || header.last.mentions(it));
    row == own && !fixed.terms.is_empty() && !fixed.terms.iter().any(bounds)
}
