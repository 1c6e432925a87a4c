//! Pixels of three channels, written several at a time.
//!
//! gcc vectorizes stores that are interleaved by three or by a power of two, but not by six. So the
//! loop is tiled, and a strip of pixels is promoted to one plane per channel. Storing the
//! promotion interleaves them.

use crate::model::scop::Scop;
use crate::plan::{Node, Promotion, Residence, outer_counters};
use crate::target::tuning::pixels::{LONGEST_PERIOD, PLANE_BYTES};
use crate::transform::promote::{Reference, is_plain};
use crate::transform::recipes::linear;
use crate::transform::{Promoter, retime, split};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Map, PwAff, Result};

const CHANNELS: i64 = 3;

/// The pixel loop's `body` in a loop over strips, and the promotion that goes between the two loops.
/// `None` unless each iteration fills several neighbouring pixels of one image, which the loop at
/// `depth` uses for nothing else.
pub fn promoted(
    promoter: &Promoter,
    body: &Node,
    depth: usize,
) -> Result<Option<(Node, Promotion)>> {
    let scop = promoter.scop;
    let statements = body.leaves().into_iter().map(|leaf| scop.statement(leaf.statement));
    let accesses = statements.flat_map(|statement| &statement.accesses).collect_vec();
    let stored = accesses.iter().filter(|it| it.writes && scop.array(it.array).home.is_some());
    let Ok(id) = stored.map(|access| access.array).all_equal_value() else { return Ok(None) };
    let (array, mut own) = (scop.array(id), accesses.iter().filter(|access| access.array == id));
    let is_image = array.rank > 1 && array.stride(array.rank - 2) == Some(CHANNELS);
    if !is_image || !own.all(|access| is_plain(scop, access) && !access.reads) {
        return Ok(None);
    }
    let stores = |body: &Node| promoter.references(body, |it| it.of(scop).array == id);
    let Some(row) = PixelRow::find(scop, &stores(body), depth)? else { return Ok(None) };
    let Some(slots) = row.slots(scop, body)? else { return Ok(None) };

    let (mut body, mut placed) = (retime::tile(body, depth, row.strip)?, Vec::new());
    for store in stores(&body) {
        let [.., pixel, channel] = &element(&store)?[..] else { return Ok(None) };
        let start = row.start(store.time().dim(Dim::Set)?);
        placed.push(store.through(&[pixel.sub(&start[array.rank - 2]), channel.clone()]));
    }
    let footprints = placed.iter().map(|store| store.footprint(depth + 1));
    if !footprints.fold(slots.space().empty_map(), |all, it| all.union(&it)).is_equal(&slots)? {
        return Ok(None);
    }
    let planes =
        promoter.promote(&mut body, &placed, &[row.period * row.strip, CHANNELS], slots)?;
    Ok(Some((body, Promotion { load: false, residence: Residence::Planes, ..planes })))
}

/// The subscripts as functions of time. None unless they are free of pieces and divisions.
fn element(store: &Reference) -> Result<Vec<Aff>> {
    let (instance, subscripts) = (store.runs.to_function(), store.access.affine_subscripts());
    let subscripts = subscripts.into_iter().flatten().map(|it| it.pullback_piecewise(&instance));
    Ok(linear(subscripts)?.unwrap_or_default())
}

/// How a loop walks along a row of pixels.
struct PixelRow {
    depth: usize,
    /// The subscripts before the pixel's, and then the first pixel of iteration 0, as functions of
    /// the outer counters.
    origin: Vec<Aff>,
    /// The pixels of an iteration.
    period: i64,
    /// The iterations of a strip.
    strip: i64,
}

impl PixelRow {
    /// Guesses from the first store. The footprints show whether all agree with it.
    fn find(scop: &Scop, stores: &[Reference], depth: usize) -> Result<Option<PixelRow>> {
        let [rows @ .., pixel, _] = &element(&stores[0])?[..] else { return Ok(None) };
        let period = pixel.coefficient(Dim::In, depth).to_i64()?;
        if !(2..=LONGEST_PERIOD).contains(&period) {
            return Ok(None);
        }
        let inner = pixel.dim(Dim::In)? - depth;
        let outer = |subscript: &Aff| subscript.drop_dims(Dim::In, depth, inner);
        let mut earliest = i64::MAX;
        for store in stores {
            let [.., own, _] = &element(store)?[..] else { return Ok(None) };
            let reference = outer(pixel).add_dims(Dim::In, own.dim(Dim::In)? - depth);
            let place = own.sub(&reference.set_coefficient(Dim::In, depth, period));
            let Some(places) = store.runs.domain().range_of(&place)? else { return Ok(None) };
            earliest = earliest.min(*places.start());
        }
        let origin = rows.iter().chain([&pixel.add_constant(earliest)]).map(outer).collect();
        let bytes = scop.array(stores[0].access.array).element.bytes().unwrap_or(8) as i64;
        Ok(Some(PixelRow { depth, origin, period, strip: PLANE_BYTES / bytes / period }))
    }

    /// The strip's first pixel with the subscripts before it, as functions of so many `counters`.
    fn start(&self, counters: usize) -> Vec<Aff> {
        let mut start =
            self.origin.iter().map(|it| it.add_dims(Dim::In, counters - self.depth)).collect_vec();
        if let Some(pixel) = start.last_mut() {
            *pixel = pixel.set_coefficient(Dim::In, self.depth, self.period * self.strip);
        }
        start
    }

    /// A strip's time followed by a pixel's place in it and a channel, to the element. The bounds
    /// are explicit, so that the loop which copies them holds no test.
    fn slots(&self, scop: &Scop, body: &Node) -> Result<Option<Map>> {
        let (depth, pixels) = (self.depth, self.period * self.strip);
        let Some(times) = split::times(body, depth + 1)? else { return Ok(None) };
        let (space, iterations) = (scop.space.tuple(depth + 3), times.coalesce().split_at(depth));
        let of_slot =
            |end: PwAff| end.coalesce().pullback(&outer_counters(&space, depth)).scale(self.period);
        let (first, last) = (of_slot(iterations.dim_min(0)), of_slot(iterations.dim_max(0)));
        let [strip, place, channel] = [0, 1, 2].map(|at| space.coordinate(depth + at));
        let pixel = strip.scale(pixels).add(&place).to_piecewise();
        let started = pixel.sub(&first).non_negative_set();
        let inside = started.intersect(&pixel.lt_set(&last.add_constant(self.period)));
        let inside = retime::boxed(inside, depth + 1, &[pixels, CHANNELS]);
        let mut element = self.start(depth + 3);
        let pixel = element.pop().map(|start| start.add(&place));
        element.extend(pixel.into_iter().chain([channel]));
        Ok(Some(space.function(&element).to_map().intersect_domain(&inside.coalesce())))
    }
}
