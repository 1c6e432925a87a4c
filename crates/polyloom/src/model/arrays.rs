//! The places that statements touch, gathered into arrays.

use super::needs::Need;
use super::offsets::{Offset, Slack};
use super::places::{Hop, Key, push_field};
use super::polynomial::Monomial;
use super::scop::{Afterwards, Array, Home, Step, Subscript};
use super::sets;
use super::shapes::{Brackets, Index, Shape};
use super::statements::Draft;
use super::syntax;
use super::touches::Touch;
use super::walker::Walker;
use super::{Result, refuse};
use crate::ir::region::Storage;
use crate::ir::types::{Type, TypeKind};
use itertools::Itertools;
use polyloom_isl::{Map, PwAff};
use std::collections::{BTreeMap, BTreeSet};

/// A draft, and one of its touches.
pub type TouchId = (usize, usize);

/// A subscript as strides and their coordinates.
pub type Strided = Vec<((i64, Monomial), PwAff)>;

/// Arrays that the model may have, and how each touch reaches one.
#[derive(Default)]
pub struct Layout {
    pub arrays: Vec<Array>,
    /// A touch that is absent reads a single value that never changes, and stays in the text.
    pub reaches: BTreeMap<TouchId, Reach>,
}

#[derive(Default)]
pub struct Reach {
    pub array: usize,
    pub subscripts: Vec<Subscript>,
    /// From the touch's domain to each coordinate.
    pub coordinates: Vec<Map>,
    pub suffix: String,
    /// Whether it names only a part of an element.
    pub partial: bool,
    pub as_written: bool,
    /// The subscript of the last pointer that it follows, if that was recovered.
    pub behind_pointer: Option<Strided>,
}

/// The key of the array that holds a place: the shortest that is touched, with no pointer between.
fn array_key(touch: &Touch, touched: &BTreeSet<Key>) -> Key {
    let (root, mut hops) = own_key(touch);
    let is_touched = |&length: &usize| touched.contains(&(root, hops[..length].to_vec()));
    let length = (touch.place.pointer_links()..hops.len()).find(is_touched);
    hops.truncate(length.unwrap_or(hops.len()));
    (root, hops)
}

/// The key of the smallest object around the place that shares no bytes with its neighbours.
pub fn own_key(touch: &Touch) -> Key {
    let ((root, mut hops), from) = (touch.place.key(), touch.place.pointer_links());
    let shared = hops[from..].iter().position(|hop| matches!(hop, Hop::SharedField(_)));
    hops.truncate(shared.map_or(hops.len(), |at| from + at));
    (root, hops)
}

/// An array's touches, each with the number of loops around its statement.
struct Group<'a> {
    key: Key,
    touches: Vec<(&'a Touch, usize)>,
    reaches: Vec<Reach>,
}

impl Walker<'_> {
    pub fn lay_out(&mut self, drafts: &[Draft]) -> Result<Layout> {
        let touches = drafts.iter().enumerate().flat_map(|(at, draft)| {
            draft.effects.touches.iter().enumerate().map(move |(index, touch)| ((at, index), touch))
        });
        let touched: BTreeSet<Key> = touches.clone().map(|(_, touch)| own_key(touch)).collect();
        let mut groups: BTreeMap<Key, Vec<(TouchId, &Touch)>> = BTreeMap::new();
        for (id, touch) in touches {
            groups.entry(array_key(touch, &touched)).or_default().push((id, touch));
        }
        let mut layout = Layout::default();
        for (key, members) in groups.into_iter().sorted_by_key(|(_, members)| members[0].0) {
            let is_plain_read = |(_, touch): &(TouchId, &Touch)| {
                let mut offsets = touch.place.links.iter().flat_map(|link| &link.offset);
                !touch.writes && !touch.place.indirect && offsets.all(|offset| offset.implied)
            };
            if !self.declarations.contains_key(&key.0) && members.iter().all(is_plain_read) {
                continue;
            }
            let touches = members.iter().map(|&((at, _), touch)| (touch, drafts[at].loops.len()));
            let reach = || Reach { array: layout.arrays.len(), ..Reach::default() };
            let reaches = members.iter().map(|_| reach()).collect();
            let mut group = Group { key, touches: touches.collect(), reaches };
            let reached = group.touches.iter().map(|(touch, _)| touch.domain.params());
            let reached = reached.fold(self.domain.params().space().empty(), |a, b| a.union(&b));
            layout.arrays.push(self.ahead_of(&reached, |this| this.array(&mut group))?);
            layout.reaches.extend(members.iter().map(|(id, _)| *id).zip(group.reaches));
        }
        Ok(layout)
    }

    fn array(&mut self, group: &mut Group) -> Result<Array> {
        let (root, length) = (group.key.0, group.key.1.len());
        let symbol = self.region.symbol(root);
        let homeless = symbol.storage == Storage::Region;
        let mut extents = vec![None; self.declarations.get(&root).map_or(0, |at| at.depth)];
        for ((touch, depth), reach) in group.touches.iter().zip(&mut group.reaches) {
            for counter in (0..extents.len()).map(|at| sets::coordinate(&touch.domain, at)) {
                reach.subscripts.push(Subscript::Affine(sets::at_depth(&counter, *depth)));
                reach.coordinates.push(counter.to_map());
            }
        }
        let implied = |at: usize| {
            let mut offsets = group.touches.iter().map(|(touch, _)| &touch.place.links[at].offset);
            offsets.all(|offset| offset.as_ref().is_none_or(|offset| offset.implied))
        };
        let subscripted = (0..length).filter(|&at| !implied(at)).collect_vec();
        let (mut steps, mut text, mut name) =
            (Vec::new(), symbol.name.clone(), symbol.name.clone());
        let (mut ty, mut contiguous) = (&symbol.ty, true);
        let first = group.touches[0].0;
        for (at, link) in first.place.links[..length].iter().enumerate() {
            if let Hop::Field(field) | Hop::SharedField(field) = &link.hop {
                push_field(&mut text, field);
                name += &format!(".{field}");
                contiguous = steps.is_empty();
            } else if !subscripted.contains(&at) {
                text += "[0]";
                contiguous = steps.is_empty();
            } else {
                let extent = self.extent(ty, homeless);
                let shape =
                    self.brackets(group, at, &name, subscripted.len() == 1, extent.as_ref())?;
                if at > 0 && link.hop == Hop::Element && first.place.links[at - 1].offset.is_some()
                {
                    self.keep_in_rows(group, at, &shape, ty)?;
                }
                contiguous = shape.strides.last() == Some(&(1, Vec::new()));
                let whole = contiguous && shape.strides.len() == 1;
                extents.extend(shape.strides.iter().map(|_| extent.clone().filter(|_| whole)));
                let strides = shape
                    .strides
                    .iter()
                    .map(|(by, monomial)| self.parameters.stride(*by, monomial));
                steps.extend([
                    Step::Text(std::mem::take(&mut text)),
                    Step::Brackets(strides.try_collect()?),
                ]);
            }
            ty = &link.ty;
        }
        steps.extend((!text.is_empty()).then_some(Step::Text(text)));

        for ((touch, _), reach) in group.touches.iter().zip(&mut group.reaches) {
            reach.partial = touch.place.links.len() > length;
            reach.as_written |= touch.place.local;
            for link in &touch.place.links[length..] {
                match &link.hop {
                    Hop::Field(field) | Hop::SharedField(field) => {
                        reach.suffix += &format!(".{field}")
                    }
                    _ => reach.as_written = true,
                }
            }
            if reach.as_written {
                reach.subscripts.fill(Subscript::Opaque);
            }
        }
        Ok(Array {
            name,
            symbol: Some(root),
            element: ty.clone(),
            rank: extents.len(),
            home: (!homeless).then_some(Home {
                steps,
                contiguous,
                movable: ty.specifier().is_some(),
            }),
            extents,
            afterwards: self.afterwards(&group.key),
        })
    }

    /// Finds the shape of the brackets at link `at`, and adds their coordinates to each reach.
    fn brackets(
        &mut self,
        group: &mut Group,
        at: usize,
        name: &str,
        alone: bool,
        extent: Option<&PwAff>,
    ) -> Result<Shape> {
        let indices = group.touches.iter().filter_map(|(touch, _)| {
            Some(Index { offset: touch.place.links[at].offset.as_ref()?, domain: &touch.domain })
        });
        let written = group.touches.iter().any(|(touch, _)| touch.writes);
        let brackets = Brackets { name, indices: indices.collect(), written, alone };
        let homeless = self.declarations.contains_key(&group.key.0);
        let shape = if homeless { self.linear(&brackets) } else { self.shape(&brackets)? };
        let whole = shape.strides == [(1, Vec::new())];
        let extent =
            extent.filter(|extent| whole && (homeless || extent.is_constant() == Ok(true)));
        for (index, (&(touch, depth), reach)) in
            group.touches.iter().zip(&mut group.reaches).enumerate()
        {
            let (offset, known) =
                (brackets.indices[index].offset, shape.coordinates[index].as_ref());
            match known {
                Some(all) => reach.coordinates.extend(all.iter().map(PwAff::to_map)),
                None if whole => reach.coordinates.push(self.somewhere(touch, offset, extent)?),
                None => reach.coordinates.extend(shape.strides.iter().map(|_| anywhere(touch))),
            }
            if at + 1 == touch.place.pointer_links() {
                reach.behind_pointer =
                    known.map(|all| shape.strides.iter().cloned().zip(all.clone()).collect());
            }
            let of_instance = |all: &&Vec<PwAff>| {
                !offset.local && !all.iter().any(|one| sets::varies_from(one, depth))
            };
            match (known.filter(of_instance), offset.node) {
                (Some(all), _) => {
                    reach.subscripts.extend(
                        all.iter().map(|one| Subscript::Affine(sets::at_depth(one, depth))),
                    );
                }
                (None, Some(node)) if whole && touch.node.is_some() => {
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
    fn keep_in_rows(&mut self, group: &Group, at: usize, shape: &Shape, row: &Type) -> Result<()> {
        for (&(touch, _), coordinates) in group.touches.iter().zip(&shape.coordinates) {
            if !touch.place.indirect || at + 1 < group.key.1.len() {
                continue;
            }
            let name = &self.region.symbol(group.key.0).name;
            let whole = shape.strides == [(1, Vec::new())];
            let stays = self.extent(row, true).filter(|_| whole).and_then(|length| {
                let inside = sets::below(coordinates.as_ref()?.first()?, &length);
                let bad = touch.domain.subtract(&inside).params();
                self.parameters.avoidable(&bad, &touch.domain.params(), 2).ok()?.then_some(bad)
            });
            let Some(bad) = stays else {
                return refuse(
                    touch.span,
                    format!("this pointer may leave the row of `{name}` that it starts in"),
                    "subscript the array itself, or set the pointer before the region",
                );
            };
            let text = format!("the pointers into `{name}` {}", super::needs::WITHIN_ROWS);
            self.needs.push(Need::Avoid { bad, reached: None, text });
        }
        Ok(())
    }

    /// The values that a subscript which depends on data may take.
    fn somewhere(&mut self, touch: &Touch, offset: &Offset, extent: Option<&PwAff>) -> Result<Map> {
        let mut relation = anywhere(touch);
        if let Slack::Within(ends) = &offset.slack
            && let Some((low, high)) = ends[0].as_constant().zip(ends[1].as_constant())
            && let Some(known) = self.affine(&offset.known)
        {
            let line = sets::tuple(1)?.universe();
            let apart = line.flat_product(&line);
            let gap = sets::coordinate(&apart, 1).sub(&sets::coordinate(&apart, 0));
            relation = known
                .to_map()
                .apply_range(&sets::outside(&gap, low, high).complement().split_at(1));
        }
        if let Some(extent) = extent {
            let index = sets::coordinate(&sets::tuple(1)?.universe(), 0);
            relation = relation.intersect_range(&sets::below(&index, extent));
        }
        Ok(relation)
    }

    /// The length of an array type. Unless it is `required`, it must come at no cost in tests.
    fn extent(&mut self, ty: &Type, required: bool) -> Option<PwAff> {
        let TypeKind::Array(_, Some(length)) = &ty.kind else { return None };
        let (needs, watched, lessons) =
            (self.needs.len(), self.watched.len(), self.lessons.clone());
        let extent = self.attempt(|this| {
            let value = this.integer(length)?;
            let value = this.exact_affine(value, length.ty.as_integer()?, length)?;
            let free = this.needs[needs..].iter().all(|need| matches!(need, Need::Pin { .. }));
            (required || (free && this.lessons == lessons)).then_some(value)
        });
        if !required {
            self.watched.truncate(watched);
            self.lessons = lessons;
        }
        Some(extent?.project_domain_on_params())
    }

    fn afterwards(&self, (root, hops): &Key) -> Afterwards {
        let symbol = self.region.symbol(*root);
        let pointers = hops.iter().positions(|hop| *hop == Hop::Through).collect_vec();
        let in_variable = pointers.is_empty() && !syntax::is_array(&symbol.ty);
        if symbol.storage == Storage::Region || (in_variable && !symbol.live_after) {
            return Afterwards::Dead;
        }
        match symbol
            .temporary
            .as_ref()
            .filter(|_| !in_variable && pointers.iter().all(|&at| at == 0))
        {
            Some(temporary) if temporary.persists => Afterwards::DeadUnlessLiveIn,
            Some(_) => Afterwards::Dead,
            None => Afterwards::Live,
        }
    }
}

fn anywhere(touch: &Touch) -> Map {
    touch.domain.map_to(&touch.domain.space().tuple(1).universe())
}
