//! The memory references of the drafts, gathered into arrays.
//!
//! References belong to one array if their paths agree but for subscripts. So `p[i].re` and
//! `p[j].im` are in two arrays, unless some statement touches a whole `p[k]`. Each pair of brackets
//! on the path gives one coordinate, or several if its subscripts can be delinearized.

mod constant_rows;
mod delinearize;
mod parts;
mod picks;
mod rows;

pub use rows::carry_rows;

use super::evaluate::Evaluator;
use super::scop::{Afterwards, Array, Fields, Home, Lvalue, Step, Subscript};
use super::symbolic::{
    Cause, Context, Hop, Key, MemoryRef, Multiple, ONE, Offset, Scoped, Slack, sets,
};
use super::walk::{RefId, Walk};
use super::{Result, refuse};
use crate::ir::region::{Storage, Symbol};
use crate::ir::tree::ExprId;
use crate::ir::types::{Type, TypeKind};
use delinearize::{Brackets, Index, Shape};
use itertools::Itertools;
use polyloom_isl::{Map, PwAff};
use std::collections::{BTreeMap, BTreeSet};

/// A subscript as strides and their coordinates.
pub type Strided = Vec<(Multiple, PwAff)>;

/// Arrays that the model may have, and how each reference reaches one.
#[derive(Default)]
pub struct Layout {
    pub arrays: Vec<Array>,
    /// A reference that is absent reads a single value that never changes, and stays in the text.
    pub reaches: BTreeMap<RefId, Reach>,
}

#[derive(Default)]
pub struct Reach {
    pub array: usize,
    pub subscripts: Vec<Subscript>,
    /// From the reference's domain to each coordinate.
    pub coordinates: Vec<Map>,
    pub suffix: Fields,
    /// Whether it names only a part of an element.
    pub partial: bool,
    pub as_written: bool,
    /// The nodes of the dynamic subscripts that are only a part of what stands in the brackets.
    pub picks: Vec<ExprId>,
    /// The subscript of the last pointer that it follows, if that was recovered.
    pub behind_pointer: Option<Strided>,
}

/// One reference to an array.
struct Member<'a> {
    id: RefId,
    reference: &'a MemoryRef,
    /// The number of loops around its statement.
    depth: usize,
    reach: Reach,
}

/// All the references to an array.
struct Group<'a> {
    symbol: &'a Symbol,
    hops: Vec<Hop>,
    /// For a variable of the region, the number of loops around its declaration.
    declared_at: Option<usize>,
    members: Vec<Member<'a>>,
}

pub fn lay_out(ev: &mut Evaluator, walk: &Walk) -> Result<Layout> {
    let touched: BTreeSet<Key> = walk.references().map(|(_, it)| it.path.own_key()).collect();
    check_casts(ev, walk)?;
    let groups = walk.references().into_group_map_by(|(_, it)| array_key(it, &touched));
    let mut layout = Layout::default();
    for ((root, hops), references) in groups.into_iter().sorted_by_key(|(_, all)| all[0].0) {
        let is_plain_read = |(_, it): &(RefId, &MemoryRef)| {
            !it.writes && !it.path.indirect && it.path.offsets().all(|offset| offset.implied)
        };
        let declared_at = walk.declaration(root).map(|declaration| declaration.depth);
        if declared_at.is_none() && references.iter().all(is_plain_read) {
            continue;
        }
        let reached = references.iter().map(|(_, it)| it.domain.params());
        let reached = reached.fold(ev.cx.domain().params().space().empty(), |a, b| a.union(&b));
        let members = references.into_iter().map(|(id, reference)| {
            let reach = Reach { array: layout.arrays.len(), ..Reach::default() };
            Member { id, reference, depth: walk.drafts()[id.0].site.loops.len(), reach }
        });
        let symbol = ev.cx.region().symbol(root);
        let mut group = Group { symbol, hops, declared_at, members: members.collect() };
        layout.arrays.push(ev.ahead_of(&reached, |ev| group.array(ev))?);
        layout.reaches.extend(group.members.into_iter().map(|member| (member.id, member.reach)));
    }
    Ok(layout)
}

/// What is known of the block behind a pointer holds only if all its uses have the pointer's type.
fn check_casts(ev: &Evaluator, walk: &Walk) -> Result<()> {
    let all = || walk.references().map(|(_, it)| it).chain(ev.cx.watched());
    let starts_with = |it: &MemoryRef, test: fn(&Hop) -> bool| {
        it.path.links.first().is_some_and(|link| test(&link.hop))
    };
    for cast in all().filter(|it| starts_with(it, |hop| matches!(hop, Hop::Cast(_)))) {
        let Symbol { name, owns_block, temporary, .. } = ev.cx.region().symbol(cast.path.root);
        let mut plain = all().filter(|it| starts_with(it, |hop| *hop == Hop::Through));
        if (*owns_block || temporary.is_some()) && plain.any(|it| it.path.root == cast.path.root) {
            let reason = format!("`{name}` is used both as bytes and as another type");
            return refuse(cast.span, reason, "convert it before the region");
        }
    }
    Ok(())
}

/// The key of the array that holds a reference: the shortest that is touched, with no pointer between.
fn array_key(reference: &MemoryRef, touched: &BTreeSet<Key>) -> Key {
    let (root, mut hops) = reference.path.own_key();
    let is_touched = |&length: &usize| touched.contains(&(root, hops[..length].to_vec()));
    let length = (reference.path.pointer_links()..hops.len()).find(is_touched);
    hops.truncate(length.unwrap_or(hops.len()));
    (root, hops)
}

impl Group<'_> {
    /// Makes the array, and completes the reach of each member.
    fn array(&mut self, ev: &mut Evaluator) -> Result<Array> {
        let (symbol, length) = (self.symbol, self.hops.len());
        let homeless = symbol.storage == Storage::Region;
        let mut extents = vec![None; self.declared_at.unwrap_or(0)];
        for Member { reference, depth, reach, .. } in &mut self.members {
            for counter in (0..extents.len()).map(|at| sets::coordinate(&reference.domain, at)) {
                reach.subscripts.push(Subscript::Affine(sets::at_depth(&counter, *depth)));
                reach.coordinates.push(counter.to_map());
            }
        }
        let is_subscripted = |&at: &usize| {
            self.members
                .iter()
                .flat_map(|it| &it.reference.path.links[at].offset)
                .any(|it| !it.implied)
        };
        let subscripted = (0..length).filter(is_subscripted).collect_vec();
        let (mut steps, mut name, mut ty) = (Vec::new(), symbol.name.clone(), &symbol.ty);
        let (first, mut contiguous) = (&self.members[0].reference.path, true);
        for (at, link) in first.links[..length].iter().enumerate() {
            if subscripted.contains(&at) {
                let extent = extent(ev, ty, homeless);
                let shape =
                    self.brackets(&mut ev.cx, at, &name, subscripted.len() == 1, extent.as_ref())?;
                if rows::is_in_row(first, at) {
                    self.keep_in_rows(ev, &shape, ty, at)?;
                }
                contiguous = shape.strides.last() == Some(&ONE);
                extents.extend(
                    shape.strides.iter().map(|_| extent.clone().filter(|_| shape.is_linear())),
                );
                let strides = shape.strides.iter().map(|it| ev.cx.parameters_mut().stride(it));
                steps.push(Step::Brackets(strides.try_collect()?));
            } else {
                contiguous = subscripted.first().is_none_or(|&first| at < first);
                name.extend(link.hop.field().map(|field| format!(".{field}")));
                steps.push(link.hop.step().unwrap_or(Step::First));
            }
            ty = &link.ty;
        }

        for Member { reference, reach, .. } in &mut self.members {
            let rest = &reference.path.links[length..];
            reach.partial = !rest.is_empty();
            reach.as_written |=
                reference.path.local || rest.iter().any(|it| it.hop.field().is_none());
            if reach.as_written {
                reach.subscripts.fill(Subscript::Opaque);
            } else {
                reach.suffix =
                    Fields(rest.iter().flat_map(|link| link.hop.field()).cloned().collect());
            }
        }
        let (element, movable) =
            (Lvalue { variable: symbol.name.clone(), steps }, ty.specifier().is_some());
        Ok(Array {
            stands_for: None,
            name,
            symbol: Some(first.root),
            element: ty.clone(),
            rank: extents.len(),
            home: (!homeless).then_some(Home { element, contiguous, movable }),
            extents,
            afterwards: self.afterwards(),
        })
    }

    /// Finds the shape of the brackets at link `at`, and adds their coordinates to each reach.
    fn brackets(
        &mut self,
        cx: &mut Context,
        at: usize,
        name: &str,
        alone: bool,
        extent: Option<&PwAff>,
    ) -> Result<Shape> {
        let indices = self.members.iter().filter_map(|&Member { reference, .. }| {
            Some(Index {
                offset: reference.path.links[at].offset.as_ref()?,
                domain: &reference.domain,
            })
        });
        let written = self.members.iter().any(|member| member.reference.writes);
        let brackets = Brackets { name, indices: indices.collect(), written, alone };
        let homeless = self.declared_at.is_some();
        let (shape, picked) = match homeless {
            true => (brackets.linear(cx), BTreeMap::new()),
            false => brackets.shape_with_picks(cx)?,
        };
        let extent = extent.filter(|extent| homeless || extent.is_constant() == Ok(true));
        let found = brackets.indices.iter().zip(&shape.coordinates);
        let members = self.members.iter_mut().zip(found).enumerate();
        for (index, (member, (Index { offset, domain }, known))) in members {
            let Member { reference, depth, reach, .. } = member;
            if let Some(picked) = picked.get(&index) {
                picked.complete(reach, *depth, reference.node.is_some());
                continue;
            }
            let anywhere = || domain.map_to(&domain.space().tuple(1).universe());
            match known {
                Some(all) => reach.coordinates.extend(all.iter().map(PwAff::to_map)),
                None if shape.is_linear() => {
                    reach.coordinates.push(somewhere(cx, offset, anywhere(), extent)?)
                }
                None => reach.coordinates.extend(shape.strides.iter().map(|_| anywhere())),
            }
            if at + 1 == reference.path.pointer_links() {
                reach.behind_pointer =
                    known.clone().map(|all| shape.strides.iter().cloned().zip(all).collect());
            }
            match (known, offset.node) {
                (Some(all), _)
                    if !offset.local && !all.iter().any(|it| sets::varies_from(it, *depth)) =>
                {
                    let affine = |coordinate| Subscript::Affine(sets::at_depth(coordinate, *depth));
                    reach.subscripts.extend(all.iter().map(affine));
                }
                (_, Some(node)) if shape.is_linear() && reference.node.is_some() => {
                    reach.subscripts.push(Subscript::Dynamic(node))
                }
                _ => {
                    reach.subscripts.extend(shape.strides.iter().map(|_| Subscript::Opaque));
                    reach.as_written = true;
                }
            }
        }
        Ok(shape)
    }

    /// Assumes that a pointer into a row of an array, of type `row`, stays there. C says so too, but
    /// programs do run `&a[0][0]` through all the rows, and compilers let them.
    fn keep_in_rows(
        &self,
        ev: &mut Evaluator,
        shape: &Shape,
        row: &Type,
        link: usize,
    ) -> Result<()> {
        let name = &self.symbol.name;
        let references = self.members.iter().map(|member| member.reference).zip(&shape.coordinates);
        // Where data picks one of the pixels or structs in a row, C's rule is all there is.
        let may_leave = |it: &MemoryRef| match &it.path.links[link].offset {
            _ if link + 1 == self.hops.len() => it.path.held_links > link,
            offset => offset.as_ref().is_some_and(|it| it.is_pointed && it.exact().is_some()),
        };
        for (reference, coordinates) in references.filter(|(it, _)| may_leave(it)) {
            let stays = extent(ev, row, true).filter(|_| shape.is_linear()).and_then(|length| {
                let inside = sets::below(coordinates.as_ref()?.first()?, &length);
                let bad = reference.domain.subtract(&inside).params();
                ev.cx
                    .parameters()
                    .avoidable(&bad, &reference.domain.params(), 2)
                    .ok()?
                    .then_some(bad)
            });
            let Some(bad) = stays else {
                return refuse(
                    reference.span,
                    format!("this pointer may leave the row of `{name}` that it starts in"),
                    "subscript the array itself, or set the pointer before the region",
                );
            };
            ev.cx.exclude(
                Cause::Row,
                bad,
                format!("the pointers into `{name}` stay within their rows"),
            );
        }
        Ok(())
    }

    fn afterwards(&self) -> Afterwards {
        let pointers = self.hops.iter().positions(|hop| *hop == Hop::Through).collect_vec();
        let in_variable = pointers.is_empty() && !self.symbol.ty.is_array();
        match &self.symbol.temporary {
            _ if self.symbol.storage == Storage::Region => Afterwards::Dead,
            _ if in_variable && !self.symbol.live_after => Afterwards::Dead,
            _ if in_variable || pointers.iter().any(|&at| at > 0) => Afterwards::Live,
            Some(temporary) if temporary.persists => Afterwards::DeadUnlessLiveIn,
            Some(_) => Afterwards::Dead,
            None => Afterwards::Live,
        }
    }
}

/// The values that a subscript which depends on data may take. `relation` is that to any value.
fn somewhere(
    cx: &mut Context,
    offset: &Offset,
    mut relation: Map,
    extent: Option<&PwAff>,
) -> Result<Map> {
    let line = sets::tuple(1)?.universe();
    if let Slack::Within(ends) = &offset.slack
        && let Some((low, high)) = ends[0].as_constant().zip(ends[1].as_constant())
        && let Some(known) = cx.affine(&offset.known)
    {
        let apart = line.flat_product(&line);
        let gap = sets::coordinate(&apart, 1).sub(&sets::coordinate(&apart, 0));
        relation =
            known.to_map().apply_range(&sets::outside(&gap, low, high).complement().split_at(1));
    }
    if let Some(extent) = extent {
        relation = relation.intersect_range(&sets::below(&sets::coordinate(&line, 0), extent));
    }
    Ok(relation)
}

/// The length of an array type. Unless it is `required`, it must come at no cost in tests.
fn extent(ev: &mut Evaluator, ty: &Type, required: bool) -> Option<PwAff> {
    let TypeKind::Array(_, Some(length)) = &ty.kind else { return None };
    let mark = ev.cx.mark();
    let extent = ev.attempt(|ev| {
        let value = ev.affine(length);
        (required || (ev.cx.disown_since(mark) && ev.cx.only_pins_since(mark))).then_some(value)?
    });
    Some(extent?.project_domain_on_params())
}
