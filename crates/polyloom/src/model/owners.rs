//! The variables and pointers through which a region touches memory, and which of them may clash.

use super::arrays::Strided;
use super::assumptions::{Footprint, Origin};
use super::offsets::Offset;
use super::places::{Hop, Key, push_field};
use super::scop::{ArrayId, StatementId};
use super::touches::Touch;
use super::walker::Walker;
use super::{Result, sets};
use crate::ir::region::Storage;
use crate::ir::types::{Rank, Type, TypeKind};
use itertools::Itertools;
use std::collections::BTreeMap;

/// A touch's use of one variable, or of what one pointer on its path points to.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub touch: &'a Touch,
    /// The link whose subscript picks the element. Absent for the variable at the root.
    pub link: Option<usize>,
    pub recovered: Option<&'a Strided>,
    /// Present if the use is an access of the model.
    pub modelled: Option<(StatementId, ArrayId)>,
}

/// All the uses of one variable or pointer.
pub struct Owner<'a> {
    pub name: String,
    pub origin: Origin,
    pub written: bool,
    pub in_table: bool,
    /// Whether it is a variable whose size is known.
    pub is_whole: bool,
    pub uses: Vec<Use<'a>>,
}

impl<'a> Use<'a> {
    pub fn offset(&self) -> Option<&'a Offset> {
        self.touch.place.links.get(self.link.unwrap_or(0))?.offset.as_ref()
    }

    /// Whether it reaches the touch's own element, not a pointer on the way there.
    fn is_last(&self) -> bool {
        self.link.map_or(0, |at| at + 1) >= self.touch.place.pointer_links()
    }

    pub fn writes(&self) -> bool {
        self.touch.writes && self.is_last()
    }
}

impl Owner<'_> {
    /// The footprint of the variable itself. `id` tells this owner from the others.
    pub fn footprint(&self, id: usize) -> Result<Footprint> {
        Ok(Footprint {
            owner: id,
            written: self.written,
            origin: self.origin,
            base: vec![self.name.clone()],
            rows: sets::tuple(0)?.universe(),
            elements: None,
            indices: None,
        })
    }

    pub fn may_clash(&self, other: &Owner) -> bool {
        !std::ptr::eq(self, other)
            && (self.written || other.written)
            && self.origin.may_alias(other.origin)
    }
}

fn is_constant(ty: &Type) -> bool {
    match &ty.kind {
        TypeKind::Array(element, _) => is_constant(element),
        _ => ty.is_const,
    }
}

/// C lets no object be accessed as two of these.
#[derive(PartialEq)]
enum Class {
    Integer(u32),
    Float(u32),
    Pointer,
}

impl Walker<'_> {
    /// The variables and pointers that something else might lead to, in the order of the text.
    /// `touches` are given as their last uses, with no link.
    pub fn owners<'a>(&self, touches: &[Use<'a>]) -> Vec<Owner<'a>> {
        let mut owners: Vec<Owner> = Vec::new();
        let mut indices: BTreeMap<Key, usize> = BTreeMap::new();
        for &last in touches {
            let touch = last.touch;
            let (root, hops) = touch.place.key();
            let symbol = self.region.symbol(root);
            let pointers = hops.iter().positions(|hop| *hop == Hop::Through).map(Some);
            for link in [None].into_iter().chain(pointers) {
                let origin = match link {
                    None if !symbol.address_escapes || is_constant(&symbol.ty) => continue,
                    None if symbol.storage == Storage::Region => continue,
                    None => Origin::Variable,
                    Some(0) if symbol.owns_block => continue,
                    Some(0) if symbol.ty.is_restrict => Origin::Restricted,
                    Some(0) if symbol.storage == Storage::Parameter => Origin::Argument,
                    Some(_) => Origin::Pointer,
                };
                let (base, _) = self.base(touch, link.unwrap_or(0));
                let key = (root, hops[..link.map_or(0, |at| at + 1)].to_vec());
                let index = *indices.entry(key).or_insert_with(|| {
                    owners.push(Owner {
                        name: base.join("[]").trim_end_matches("[]").to_string(),
                        origin,
                        written: false,
                        in_table: false,
                        is_whole: link.is_none()
                            && !matches!(symbol.ty.kind, TypeKind::Array(_, None)),
                        uses: Vec::new(),
                    });
                    owners.len() - 1
                });
                let mut used = Use { link, ..last };
                if !used.is_last() {
                    (used.recovered, used.modelled) = (None, None);
                } else if let Some(beyond) = touch.place.flexible_member() {
                    (used.recovered, used.link) = (None, Some(beyond));
                }
                let owner = &mut owners[index];
                let has_rows = self.base(touch, used.link.unwrap_or(0)).0.len() > 1;
                used.recovered = used.recovered.filter(|_| !has_rows);
                owner.written |= used.writes();
                owner.in_table |= has_rows;
                owner.uses.push(used);
            }
        }
        owners
    }

    /// The text of the first `links` of a touch's place, cut at its subscripts, and the pointers
    /// whose targets its first piece names.
    pub fn base(&self, touch: &Touch, links: usize) -> (Vec<String>, Vec<String>) {
        let (mut pieces, mut pointers) = (Vec::new(), Vec::new());
        let mut text = self.region.symbol(touch.place.root).name.clone();
        for link in &touch.place.links[..links] {
            let is_target =
                link.hop == Hop::Through && link.offset.as_ref().is_some_and(|it| it.implied);
            pointers.extend((is_target && pieces.is_empty()).then(|| text.clone()));
            match (&link.hop, &link.offset) {
                (Hop::Field(name) | Hop::SharedField(name), _) => push_field(&mut text, name),
                (_, Some(offset)) if offset.implied => text += "[0]",
                _ => pieces.push(std::mem::take(&mut text)),
            }
        }
        pieces.push(text);
        (pieces, pointers)
    }

    /// Whether C's rule on types keeps the two uses apart.
    pub fn differ_in_type(&self, a: &Use, b: &Use) -> bool {
        let classes = self.class(a).zip(self.class(b));
        !self.region.dialect.types_alias && classes.is_some_and(|(a, b)| a != b)
    }

    /// Absent for what may alias anything: characters, whole structs and the members of unions.
    fn class(&self, used: &Use) -> Option<Class> {
        let place = &used.touch.place;
        let ty = place.links.last().map_or(&self.region.symbol(place.root).ty, |link| &link.ty);
        match &ty.kind {
            _ if place.links.iter().any(|link| matches!(link.hop, Hop::SharedField(_))) => None,
            _ if !used.is_last() => Some(Class::Pointer),
            TypeKind::Integer(it) if it.rank != Rank::Char => Some(Class::Integer(it.bits)),
            TypeKind::Float(float) | TypeKind::Complex(float) => Some(Class::Float(*float as u32)),
            TypeKind::Pointer(_) => Some(Class::Pointer),
            _ => None,
        }
    }
}
