//! One loop with unit stride in place of a pixel loop and the channel loop inside it.

use crate::cost::strides;
use crate::model::scop::{Access, Scop, Statement};
use crate::plan::{Leaf, Node};
use crate::transform::{Fallible, retime, split};
use polyloom_isl::{Dim, PwAff, PwMultiAff, Result, Set};

/// The body of the loop that counts the channels of all pixels, if the loop at `depth` holds only a
/// loop from 0 to a constant, and everything in that either stands still or walks through memory.
pub fn collapse(scop: &Scop, body: &Node, depth: usize) -> Result<Option<Node>> {
    let Node::Loop(_, inside) = body else { return Ok(None) };
    let Some(times) = split::times(inside, depth + 2)? else { return Ok(None) };
    let last = times.max_value(&times.space().coordinate(depth + 1)).integer()?;
    let Some(channels) = last.filter(|&last| last > 0).map(|last| last + 1) else {
        return Ok(None);
    };
    let is_flat = |leaf: &Leaf| {
        let (instance, time) = (leaf.runs.to_function(), leaf.runs.domain());
        Walk { instance, time, depth, channels }.is_flat(scop, scop.statement(leaf.statement))
    };
    if !inside.leaves().into_iter().try_all(is_flat)? {
        return Ok(None);
    }
    retime::collapse(inside, depth, channels)
}

/// How one leaf moves with the pixel and the channel.
struct Walk {
    instance: PwMultiAff,
    time: Set,
    depth: usize,
    channels: i64,
}

impl Walk {
    /// Whether the leaf can be written without the pixel and the channel apart.
    fn is_flat(&self, scop: &Scop, statement: &Statement) -> Result<bool> {
        let is_even = |value| Ok(self.steps(value)?.is_some_and(|(x, c)| x == c * self.channels));
        Ok(statement.values_outside_subscripts().into_iter().try_all(is_even)?
            && statement.accesses.iter().try_all(|access| self.is_flat_access(scop, access))?)
    }

    fn is_flat_access(&self, scop: &Scop, access: &Access) -> Result<bool> {
        let Some(subscripts) = access.affine_subscripts() else { return Ok(false) };
        let steps = subscripts.into_iter().map(|subscript| self.steps(subscript));
        let Some(mut steps) = steps.collect::<Result<Option<Vec<_>>>>()? else { return Ok(false) };
        let array = scop.array(access.array);
        let is_interleaved = array.home.as_ref().is_none_or(|home| {
            home.contiguous && array.stride(steps.len().saturating_sub(2)) == Some(self.channels)
        });
        if array.home.is_none() {
            // Its buffer keeps only the coordinates that move.
            steps.retain(|&step| step != (0, 0));
        }
        let moving = steps.iter().position(|&step| step != (0, 0)).unwrap_or(steps.len());
        Ok(match steps[moving..] {
            [] => true,
            [(pixel, 1)] => pixel == self.channels,
            [(1, 0), (0, 1)] => is_interleaved,
            _ => false,
        })
    }

    /// The changes in a function of the instance per pixel and per channel, if they are constant.
    fn steps(&self, function: &PwAff) -> Result<Option<(i64, i64)>> {
        let mut steps = None;
        for (_, piece) in function.pullback_piecewise(&self.instance).gist(&self.time).pieces()? {
            let slope = strides::slope(&piece)?;
            let own = (slope[self.depth], slope[self.depth + 1]);
            let is_divided = own != (0, 0) && piece.dim(Dim::Div)? > 0;
            if is_divided || *steps.get_or_insert(own) != own {
                return Ok(None);
            }
        }
        Ok(steps)
    }
}
