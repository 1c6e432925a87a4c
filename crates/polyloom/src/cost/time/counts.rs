//! How often each [`Term`] occurs, and how terms hide behind each other.

use crate::target::prices::{NANOSECONDS, Term};
use std::ops::{Index, IndexMut, RangeInclusive};

#[derive(Clone, Copy, Debug)]
pub struct Counts([f64; Term::ALL.len()]);

/// Neighbouring terms that use the same part of the processor.
pub type Unit = RangeInclusive<Term>;

pub const ARITHMETIC: Unit = Term::Iteration..=Term::Branch;
pub const ACCESSES: Unit = Term::Load..=Term::FarAccess;
pub const RECURRENCE: Unit = Term::Latency..=Term::Latency;
pub const CORE: Unit = Term::Iteration..=Term::LongLoopEnd;
pub const CACHES: Unit = Term::StreamedL2..=Term::Translation;

impl Default for Counts {
    fn default() -> Counts {
        Counts([0.0; Term::ALL.len()])
    }
}

impl Index<Term> for Counts {
    type Output = f64;

    fn index(&self, term: Term) -> &f64 {
        &self.0[term as usize]
    }
}

impl IndexMut<Term> for Counts {
    fn index_mut(&mut self, term: Term) -> &mut f64 {
        &mut self.0[term as usize]
    }
}

impl Counts {
    pub fn add(&mut self, other: &Counts, times: f64) {
        self.0.iter_mut().zip(&other.0).for_each(|(sum, count)| *sum += count * times);
    }

    pub fn nanoseconds(&self) -> f64 {
        self.0.iter().zip(NANOSECONDS).map(|(count, price)| count * price).sum()
    }

    pub fn nanoseconds_of(&self, unit: &Unit) -> f64 {
        places(unit).map(|at| self.0[at] * NANOSECONDS[at]).sum()
    }

    /// Discounts what the `units` do at the same time. They then take the `power`-norm of their own
    /// times, which lies between the longest and the sum, and is still linear in the prices.
    pub fn overlap<const N: usize>(&mut self, units: [Unit; N], power: i32) {
        let times = units.each_ref().map(|unit| self.nanoseconds_of(unit));
        let all = times.iter().map(|it| it.powi(power)).sum::<f64>().powf(f64::from(power).recip());
        for (unit, time) in units.iter().zip(times).filter(|(_, time)| *time > 0.0) {
            let share = (time / all).powi(power - 1);
            self.0[places(unit)].iter_mut().for_each(|count| *count *= share);
        }
    }
}

fn places(unit: &Unit) -> RangeInclusive<usize> {
    *unit.start() as usize..=*unit.end() as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_units_take_the_norm_of_their_times() {
        let mut counts = Counts::default();
        counts[Term::Float] = 3.0 / NANOSECONDS[Term::Float as usize];
        counts[Term::Load] = 4.0 / NANOSECONDS[Term::Load as usize];
        counts.overlap([ARITHMETIC, ACCESSES, RECURRENCE], 2);
        assert!((counts.nanoseconds() - 5.0).abs() < 1e-9);
    }
}
