//! A layered layout of a graph whose edges all lead to higher numbers.

use itertools::Itertools;

const SWEEPS: usize = 4;

/// A node, or the bend of an edge on its way through a layer.
#[derive(Clone, Debug)]
pub struct Slot {
    pub layer: usize,
    /// Of its middle.
    pub x: f64,
    width: f64,
    /// Its neighbours in the layers above and below.
    neighbours: [Vec<usize>; 2],
}

pub struct Layout {
    /// The nodes come first.
    pub slots: Vec<Slot>,
    /// Per edge, the slots that it passes, with both ends.
    pub routes: Vec<Vec<usize>>,
    pub width: f64,
}

/// A node takes its width and a bend takes `lane`; none overlap, and none lies left of 0.
pub fn lay_out(widths: &[f64], edges: &[(usize, usize)], lane: f64) -> Layout {
    let slot = |layer, width| Slot { layer, x: 0.0, width, neighbours: Default::default() };
    let layers = layers_of(widths.len(), edges);
    let mut slots =
        layers.iter().zip(widths).map(|(&layer, &width)| slot(layer, width)).collect_vec();
    let mut routes = Vec::new();
    for &(from, to) in edges {
        let first_bend = slots.len();
        slots.extend((layers[from] + 1..layers[to]).map(|layer| slot(layer, lane)));
        let route = [from].into_iter().chain(first_bend..slots.len()).chain([to]).collect_vec();
        for (&upper, &lower) in route.iter().tuple_windows() {
            slots[lower].neighbours[0].push(upper);
            slots[upper].neighbours[1].push(lower);
        }
        routes.push(route);
    }
    let mut rows = vec![Vec::new(); layers.iter().max().map_or(0, |last| last + 1)];
    slots.iter().enumerate().for_each(|(at, slot)| rows[slot.layer].push(at));
    for _ in 0..SWEEPS {
        rows.iter().for_each(|row| settle(&mut slots, row, 0));
        rows.iter().rev().for_each(|row| settle(&mut slots, row, 1));
    }
    let left = slots.iter().map(|slot| slot.x - slot.width / 2.0).fold(f64::INFINITY, f64::min);
    slots.iter_mut().for_each(|slot| slot.x -= left);
    let width = slots.iter().map(|slot| slot.x + slot.width / 2.0).fold(0.0, f64::max);
    Layout { slots, routes, width }
}

/// Each node lies below all that lead to it. One with no such node lies just above its first successor.
fn layers_of(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let mut layers = vec![0; count];
    for &(from, to) in edges.iter().sorted() {
        layers[to] = layers[to].max(layers[from] + 1);
    }
    let sunk = |node: usize| {
        let below = edges.iter().filter(|edge| edge.0 == node).map(|edge| layers[edge.1] - 1);
        if layers[node] == 0 { below.min().unwrap_or(0) } else { layers[node] }
    };
    (0..count).map(sunk).collect()
}

/// Moves each slot of a row towards its neighbours on one side, and then parts those that overlap.
fn settle(slots: &mut [Slot], row: &[usize], side: usize) {
    let wish = |at: usize| match slots[at].neighbours[side].as_slice() {
        [] => slots[at].x,
        near => near.iter().map(|&other| slots[other].x).sum::<f64>() / near.len() as f64,
    };
    let wishes = row.iter().map(|&at| (wish(at), at));
    let wishes = wishes.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    let (mut edge, mut excess) = (f64::NEG_INFINITY, 0.0);
    for &(wish, at) in &wishes {
        let half = slots[at].width / 2.0;
        slots[at].x = wish.max(edge + half);
        edge = slots[at].x + half;
        excess += slots[at].x - wish;
    }
    row.iter().for_each(|&at| slots[at].x -= excess / row.len() as f64);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_descend_a_layer_at_a_time_and_nothing_overlaps() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = (0..40).tuple_combinations().filter(|_| random.u8(..12) == 0).collect_vec();
        let Layout { slots, routes, width } = lay_out(&[50.0; 40], &edges, 10.0);
        for (upper, lower) in routes.iter().flat_map(|route| route.iter().tuple_windows()) {
            assert_eq!(slots[*upper].layer + 1, slots[*lower].layer);
        }
        for (a, b) in slots.iter().tuple_combinations().filter(|(a, b)| a.layer == b.layer) {
            assert!((a.x - b.x).abs() > (a.width + b.width) / 2.0 - 0.01);
        }
        assert!(slots.iter().all(|slot| (0.0..width).contains(&slot.x)));
    }
}
