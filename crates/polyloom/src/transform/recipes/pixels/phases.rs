//! Pixel loops whose work repeats every few pixels, as in upsampling and demosaicing.
//!
//! The loop is strip-mined, so that the pixels of one period become a window.
//! Written out, it has no `x / 2` and no test of `x % 2`.

use super::borders::tests;
use crate::model::scop::Scop;
use crate::plan::{Leaf, LoopKind, Node};
use crate::target::tuning::pixels::LONGEST_PERIOD;
use crate::transform::{retime, split};
use itertools::Itertools;
use num_integer::Integer;
use polyloom_isl::{Aff, Dim, Result};

/// Per loop around a body, the iterations after which its divisions by small constants repeat.
pub struct Periods {
    /// Of the guards alone.
    guards: Vec<i64>,
    /// Of the pixel loop, for guards, subscripts and values.
    pixels: i64,
}

impl Periods {
    /// `None` unless something in `body` repeats along the loop at `depth` around it.
    pub fn find(scop: &Scop, body: &Node, depth: usize) -> Result<Option<Periods>> {
        let (mut guards, mut subscripts) = (vec![1; depth + 1], vec![1; depth + 1]);
        let leaves = body.leaves();
        for leaf in &leaves {
            let statement = scop.statement(leaf.statement);
            include(&mut guards, leaf, tests(&statement.domain)?)?;
            let pieces = statement.affine_functions().into_iter().map(|function| function.pieces());
            let pieces = pieces.flatten_ok().map_ok(|(_, piece)| piece);
            include(&mut subscripts, leaf, pieces.try_collect()?)?;
        }
        // A guard that all statements share is the loop's step.
        let domains = leaves.iter().map(|leaf| &scop.statement(leaf.statement).domain);
        if domains.dedup_by(|a, b| a.plain_is_equal(b) == Ok(true)).count() < 2 {
            guards.fill(1);
        }
        let pixels = guards.pop().unwrap_or(1).lcm(&subscripts[depth]);
        Ok((2..=LONGEST_PERIOD).contains(&pixels).then_some(Periods { guards, pixels }))
    }

    /// One body for each kind of row, whose loop counts periods.
    pub fn bodies(&self, scop: &Scop, body: &Node) -> Result<Vec<Node>> {
        let depth = self.guards.len();
        let body = retime::strip_mine(body, depth, 1, &[(0, self.pixels)])?;
        let body = retime::map_runs(&body, |leaf| Ok(leaf.runs.detect_equalities()))?;
        let body = body.in_loop(LoopKind::Sequential);
        let is_short = |period: &i64| (2..=LONGEST_PERIOD).contains(period);
        let Some(level) = self.guards.iter().rposition(is_short) else { return Ok(vec![body]) };
        let (time, period) = (scop.space.tuple(depth), self.guards[level]);
        let rows = |phase| time.coordinate(level).modulo(period).eq_set(&time.constant(phase));
        (0..period).filter_map(|phase| split::during(&body, &rows(phase)).transpose()).collect()
    }
}

/// Lengthens `periods` so that each fraction repeats which is rounded down in these `functions` of
/// the leaf's instance.
fn include(periods: &mut [i64], leaf: &Leaf, functions: Vec<Aff>) -> Result<()> {
    let mut quotients = Vec::new();
    for function in functions {
        let is_used = |&at: &usize| function.coefficient(Dim::Div, at).to_i64() != Ok(0);
        quotients
            .extend((0..function.dim(Dim::Div)?).filter(is_used).map(|at| function.division(at)));
    }
    if quotients.is_empty() {
        return Ok(());
    }
    for ((_, instance), quotient) in
        leaf.runs.to_function().pieces()?.iter().cartesian_product(&quotients)
    {
        let fraction = quotient.pullback(instance).coefficients()?;
        for (period, step) in periods.iter_mut().zip(&fraction.inputs) {
            let own = fraction.denominator / fraction.denominator.gcd(step);
            *period = period.lcm(&own.min(LONGEST_PERIOD + 1));
        }
    }
    Ok(())
}
