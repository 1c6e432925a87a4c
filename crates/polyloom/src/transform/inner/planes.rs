//! Pixels of three channels, written several at a time.
//!
//! gcc vectorizes stores that are interleaved by three or by a power of two, but not by six. So a
//! strip of pixels goes to one plane per channel, and a second loop interleaves the planes.

use super::phases::LONGEST_PERIOD;
use super::times;
use crate::model::scop::{Access, ArrayId, Scop};
use crate::plan::Residence;
use crate::plan::{Leaf, Node, Promoted, Promotion, outer_counters};
use crate::transform::lower::Lowering;
use crate::transform::promote::is_promotable;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Map, MultiAff, PwAff, Result};

const CHANNELS: i64 = 3;
/// Small enough that the planes are a local array.
const PLANE_BYTES: i64 = 1024;

/// A pixel loop's body in a loop over strips, and the promotion that goes between the two loops.
pub struct Planes {
    pub body: Node,
    pub promotion: Promotion,
}

/// `None` unless each iteration of the loop at `depth` around `body` fills several neighbouring
/// pixels of one image, which the loop uses for nothing else.
pub fn find(lowering: &Lowering, scop: &Scop, body: &Node, depth: usize) -> Result<Option<Planes>> {
    let statements = body.leaves().into_iter().map(|leaf| scop.statement(leaf.statement));
    let accesses = statements.flat_map(|statement| &statement.accesses).collect_vec();
    let stored = accesses.iter().filter(|it| it.writes && scop.array(it.array).home.is_some());
    let Ok(id) = stored.map(|access| access.array).all_equal_value() else { return Ok(None) };
    let array = scop.array(id);
    let is_plain_store = |it: &&Access| is_promotable(scop, it) && !it.reads && !it.conditional;
    if lowering.machine.vector_bytes == 0
        || array.rank < 2
        || array.stride(array.rank - 2) != Some(CHANNELS)
        || !accesses.iter().filter(|access| access.array == id).all(is_plain_store)
    {
        return Ok(None);
    }
    let Some(image) = Image::find(scop, id, body, depth)? else { return Ok(None) };
    image.promoted(lowering.promotion_id(), body)
}

/// How a loop walks along a row of pixels.
struct Image<'a> {
    scop: &'a Scop,
    array: ArrayId,
    depth: usize,
    /// The subscripts before the pixel's, and then the first pixel of iteration 0, as functions of
    /// the outer counters.
    origin: Vec<Aff>,
    /// The pixels of an iteration.
    period: i64,
    /// The iterations of a strip.
    strip: i64,
}

impl<'a> Image<'a> {
    /// Guesses from the first store. [`Image::promoted`] finds out whether all agree with it.
    fn find(
        scop: &'a Scop,
        array: ArrayId,
        body: &Node,
        depth: usize,
    ) -> Result<Option<Image<'a>>> {
        let mut elements = Vec::new();
        for leaf in body.leaves() {
            let Some(own) = stores(scop, array, leaf)? else { return Ok(None) };
            elements.extend(own.into_iter().map(|(_, element)| (leaf, element)));
        }
        let Some((_, element)) = elements.first() else { return Ok(None) };
        let (subscripts, inner) = (element.outputs()?, element.dim(Dim::In)? - depth);
        let [rows @ .., pixel, _] = &subscripts[..] else { return Ok(None) };
        let period = pixel.coefficient(Dim::In, depth).to_i64()?;
        if !(2..=LONGEST_PERIOD).contains(&period) {
            return Ok(None);
        }
        let outer = |subscript: &Aff| subscript.drop_dims(Dim::In, depth, inner);
        let mut earliest = i64::MAX;
        for (leaf, element) in &elements {
            let reference = outer(pixel).add_dims(Dim::In, element.dim(Dim::In)? - depth);
            let place =
                element.at(rows.len()).sub(&reference.set_coefficient(Dim::In, depth, period));
            let Some(places) = leaf.runs.domain().range_of(&place)? else { return Ok(None) };
            earliest = earliest.min(*places.start());
        }
        let origin = rows.iter().chain([&pixel.add_constant(earliest)]).map(outer).collect();
        let strip = PLANE_BYTES / scop.array(array).element.bytes().unwrap_or(8) as i64 / period;
        Ok(Some(Image { scop, array, depth, origin, period, strip }))
    }

    fn promoted(&self, id: usize, body: &Node) -> Result<Option<Planes>> {
        let Some(slots) = self.slots(body)? else { return Ok(None) };
        let (mut written, mut fits) = (slots.space().empty_map(), true);
        let body = body.filter_map_leaves(&mut |leaf| -> Result<_> {
            let mut leaf = self.in_strips(leaf);
            for (access, element) in stores(self.scop, self.array, &leaf)?.into_iter().flatten() {
                let (time, rank) = (element.domain_space(), self.origin.len() + 1);
                let pixel = element.at(rank - 2).sub(&self.start(time.dim(Dim::Set)?)[rank - 2]);
                let slot = time.function(&[pixel, element.at(rank - 1)]);
                let place = outer_counters(&time, self.depth + 1).flat_range_product(&slot);
                let own = element
                    .to_map()
                    .intersect_domain(&leaf.runs.domain())
                    .apply_domain(&place.to_map());
                fits = fits && own.is_subset(&slots)?;
                written = written.union(&own);
                leaf.promoted.push(Promoted { access, promotion: id, slot });
            }
            Ok(Some(leaf))
        })?;
        if !fits || !slots.is_subset(&written)? {
            return Ok(None);
        }
        let promotion =
            Promotion::new(id, self.array, &[self.period * self.strip, CHANNELS], slots);
        let promotion =
            Promotion { load: false, store: true, residence: Residence::Planes, ..promotion };
        Ok(body.map(|body| Planes { body, promotion }))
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
    fn slots(&self, body: &Node) -> Result<Option<Map>> {
        let Some(times) = times(body, self.depth + 1)? else { return Ok(None) };
        let (depth, space) = (self.depth, self.scop.space.tuple(self.depth + 3));
        let iterations = times.coalesce().split_at(depth);
        let of_slot =
            |end: PwAff| end.coalesce().pullback(&outer_counters(&space, depth)).scale(self.period);
        let (first, last) = (of_slot(iterations.dim_min(0)), of_slot(iterations.dim_max(0)));
        let [strip, place, channel] = [0, 1, 2].map(|at| space.coordinate(depth + at));
        let pixel = strip.scale(self.period * self.strip).add(&place).to_piecewise();
        let inside = pixel
            .sub(&first)
            .non_negative_set()
            .intersect(&pixel.lt_set(&last.add_constant(self.period)));
        let inside = [(1, self.period * self.strip), (2, CHANNELS)].iter().fold(
            inside,
            |set, &(at, length)| {
                set.lower_bound(Dim::Set, depth + at, 0).upper_bound(
                    Dim::Set,
                    depth + at,
                    length - 1,
                )
            },
        );
        let mut element = self.start(depth + 3);
        element.push(channel);
        let at = self.origin.len() - 1;
        element[at] = element[at].add(&place);
        Ok(Some(space.function(&element).to_map().intersect_domain(&inside.coalesce())))
    }

    /// The leaf with the number of its strip before its pixel loop's counter.
    fn in_strips(&self, leaf: &Leaf) -> Leaf {
        let runs = leaf.runs.insert_dims(Dim::In, self.depth, 1);
        let time = runs.space().domain();
        let (start, own) =
            (time.coordinate(self.depth).scale(self.strip), time.coordinate(self.depth + 1));
        let inside = start.le_set(&own).intersect(&own.lt_set(&start.add_constant(self.strip)));
        Leaf { runs: runs.intersect_domain(&inside), ..leaf.clone() }
    }
}

/// The leaf's accesses of `array`, each with its element as a function of time. `None` unless those
/// are free of pieces and divisions.
fn stores(scop: &Scop, array: ArrayId, leaf: &Leaf) -> Result<Option<Vec<(usize, MultiAff)>>> {
    let mut found = Vec::new();
    let accesses = scop.statement(leaf.statement).accesses.iter().enumerate();
    for (index, access) in accesses.filter(|(_, access)| access.array == array) {
        let (instance, mut subscripts) = (leaf.runs.to_function(), Vec::new());
        for subscript in access.affine_subscripts().unwrap_or_default() {
            match &subscript.pullback_piecewise(&instance).pieces()?[..] {
                [(_, only)] if only.dim(Dim::Div)? == 0 => subscripts.push(only.clone()),
                _ => return Ok(None),
            }
        }
        found.push((index, leaf.runs.space().domain().function(&subscripts)));
    }
    Ok(Some(found))
}
