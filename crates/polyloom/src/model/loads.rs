//! Parameters that are read from memory, or computed from pointers, on entry to the region.

use super::arrays::own_key;
use super::parameters::Entry;
use super::places::{Hop, Key, Link, Place, push_field};
use super::polynomial::Polynomial;
use super::spelling::Style;
use super::statements::Draft;
use super::touches::Touch;
use super::walker::Walker;
use super::{Result, refuse};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::Expr;
use crate::ir::types::TypeKind;
use itertools::Itertools;
use std::collections::BTreeSet;

impl Walker<'_> {
    pub fn watch_variable(&mut self, symbol: SymbolId, writes: bool) {
        let declared = self.region.symbol(symbol);
        if declared.address_escapes {
            let touch = Touch::new(Place::variable(symbol), declared.span, self.domain.clone());
            self.watched.push(Touch { writes, is_parameter: !writes, ..touch });
        }
    }

    /// An integer in memory that the region does not change, such as `image->width`, as a parameter.
    pub fn load(&mut self, expr: &Expr) -> Option<Polynomial> {
        let place = self.place(expr).ok()?;
        let storage = self.region.symbol(place.root).storage;
        if matches!(storage, Storage::Region | Storage::Helper | Storage::ThreadLocal)
            || place.links.is_empty()
            || self.lessons.variable.contains(&place.key())
        {
            return None;
        }
        let (code, objects) = self.fixed_lvalue(&place, Style::Code);
        let (code, words) = (code?, self.fixed_lvalue(&place, Style::Words).0?);
        let touch = Touch::new(place, expr.span, self.domain.clone());
        let value = match objects.split_last() {
            Some((object, on_the_way)) => {
                on_the_way.iter().for_each(|object| self.note_read(object.clone()));
                self.guarded_parameter(object.clone(), [code, words], expr.ty.as_integer())
            }
            None => self.parameter(Entry::new(&words, code, expr.ty.as_integer())),
        }?;
        self.watched.push(Touch { doubtful: self.conditional, is_parameter: true, ..touch });
        Some(value)
    }

    /// Notes the objects that exist, since the original accesses the place here.
    pub fn note_access(&mut self, place: &Place) {
        if !self.conditional {
            let (_, objects) = self.fixed_lvalue(place, Style::Code);
            objects.into_iter().for_each(|object| self.note_read(object));
        }
    }

    /// How many elements one pointer is beyond another, where they start from two variables that
    /// must lead into one array.
    pub fn distance_between_roots(&mut self, to: &Expr, from: &Expr) -> Option<Polynomial> {
        let ends = [self.pointer(to).ok()?, self.pointer_as(from, &to.ty).ok()?];
        let [Some((to, ahead)), Some((from, behind))] = ends.each_ref().map(|end| {
            let [only] = &end.links[..] else { return None };
            Some((end.root, only.offset.as_ref()?.exact()?))
        }) else {
            return None;
        };
        let [end, start] = [to, from].map(|root| {
            self.watch_variable(root, false);
            self.region.symbol(root)
        });
        let is_outer = |storage| !matches!(storage, Storage::Region | Storage::Helper);
        (is_outer(end.storage) && is_outer(start.storage)).then_some(())?;
        let words = format!("{} - {}", end.name, start.name);
        let code = format!("({words})");
        let gap = self.guarded_parameter(code.clone(), [code, words], None)?;
        Some(gap.add(ahead).add(&behind.scale(-1)))
    }

    /// Checks that the region writes no integer that it took for a parameter, and no pointer that
    /// it follows out of memory.
    pub fn check_loads(&mut self, drafts: &[Draft]) -> Result<()> {
        let touches = drafts.iter().flat_map(|draft| &draft.effects.touches);
        let written: BTreeSet<Key> =
            touches.clone().filter(|touch| touch.writes).map(own_key).collect();
        // Whether a write covers the object at the end of the hops.
        let changes = |root: SymbolId, hops: &[Hop]| {
            let from = hops.iter().rposition(|hop| *hop == Hop::Through).map_or(0, |at| at + 1);
            !hops.is_empty()
                && (from..=hops.len())
                    .any(|length| written.contains(&(root, hops[..length].to_vec())))
        };
        let loaded = self.watched.iter().map(|touch| touch.place.key());
        self.lessons.variable.extend(loaded.filter(|(root, hops)| changes(*root, hops)));
        let stores = touches.clone().filter(|touch| touch.writes).collect_vec();
        let loads = self.watched.iter().map(|touch| &touch.place);
        let stale = loads.filter(|place| self.may_be_redirected(place, place.links.len(), &stores));
        self.lessons.variable.extend(stale.map(Place::key).collect_vec());
        for touch in touches.chain(&self.watched) {
            let (root, hops) = touch.place.key();
            if hops
                .iter()
                .positions(|hop| *hop == Hop::Through)
                .any(|at| changes(root, &hops[..at]))
            {
                let name = &self.region.symbol(root).name;
                return refuse(
                    touch.span,
                    format!("this follows a pointer in `{name}` that the region also changes"),
                    "set or swap the pointers outside the region",
                );
            }
        }
        Ok(())
    }

    /// Whether the address of the first `links` of a place is made from a pointer or subscript that
    /// one of the stores may set under another name. On entry it may then lead anywhere, and the
    /// test for overlap comes too late.
    pub fn may_be_redirected(&self, place: &Place, links: usize, stores: &[&Touch]) -> bool {
        let links = &place.links[..links];
        let is_held = self.region.symbol(place.root).address_escapes;
        let last_held = links.iter().rposition(|link| link.hop == Hop::Through);
        let holders = last_held.filter(|&at| at > 0 || is_held).map(|at| &links[..at]);
        let mut subscripts = links.iter().filter_map(|link| link.offset.as_ref());
        let has_loaded_subscript = subscripts.any(|it| self.is_loaded(&it.known.affine));
        stores.iter().any(|store| {
            let root = self.region.symbol(store.place.root);
            let is_shared = match store.place.pointer_links() {
                0 => root.address_escapes,
                1 => !root.owns_block && !root.ty.is_restrict,
                _ => true,
            };
            let ty = store.place.links.last().map_or(&root.ty, |link| &link.ty);
            let is_holder = |link: &Link| link.ty.is_same_as(ty);
            is_shared
                && match ty.kind {
                    TypeKind::Pointer(_) => holders.is_some(),
                    TypeKind::Record(_) => holders.is_some_and(|all| all.iter().any(is_holder)),
                    TypeKind::Integer(_) => has_loaded_subscript,
                    _ => false,
                }
        })
    }

    /// The text of a place, if its subscripts are fixed, and that of each element or pointer's target
    /// on the way, for as long as they are.
    fn fixed_lvalue(&mut self, place: &Place, style: Style) -> (Option<String>, Vec<String>) {
        let (mut text, mut objects) = (self.region.symbol(place.root).name.clone(), Vec::new());
        let is_fixed = place.links.iter().try_for_each(|link| {
            match (&link.hop, &link.offset) {
                (Hop::Field(name) | Hop::SharedField(name), _) => push_field(&mut text, name),
                (_, offset) => {
                    let known = offset.as_ref()?.exact().filter(|known| !known.varies())?;
                    let subscript = self.affine(known)?;
                    text += &format!("[{}]", self.parameters.spell(&subscript, style).ok()?);
                    objects.push(text.clone());
                }
            }
            Some(())
        });
        (is_fixed.map(|()| text), objects)
    }
}
