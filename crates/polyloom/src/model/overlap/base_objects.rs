//! The variables and pointers through which a region touches memory, and which of them may clash.
//!
//! A reference uses one base object for its variable, and one for each pointer on its path. So
//! `m->rows[i][j]` uses `m` itself, what `m` points to, the table `m->rows`, and its rows.

use crate::ir::region::{Region, Storage};
use crate::ir::types::{Rank, TypeKind};
use crate::model::arrays::Strided;
use crate::model::scop::assumptions::{Footprint, Origin};
use crate::model::scop::{ArrayId, Lvalue, StatementId, Step, Stride};
use crate::model::symbolic::{AccessPath, Hop, Key, Link, MemoryRef, Offset, sets};
use itertools::Itertools;
use polyloom_isl::Result;
use std::collections::BTreeMap;

/// A reference, and what the model has made of it.
#[derive(Clone, Copy)]
pub struct Modelled<'a> {
    pub reference: &'a MemoryRef,
    /// The subscript of the last pointer that it follows, if that was delinearized.
    pub recovered: Option<&'a Strided>,
    /// Present if it is an access of the model.
    pub access: Option<(StatementId, ArrayId)>,
}

/// A reference's use of one base object.
pub struct Use<'a> {
    pub reference: &'a MemoryRef,
    /// How many links lead to the variable or pointer. The next one picks the element.
    pub links: usize,
    /// The lvalue that they make.
    pub base: Lvalue,
    pub recovered: Option<&'a Strided>,
    pub access: Option<(StatementId, ArrayId)>,
    pub writes: bool,
    class: Option<Class>,
}

pub struct BaseObject<'a> {
    pub name: String,
    /// That of the variable or pointer itself, without any elements.
    pub footprint: Footprint,
    /// Whether it is a variable whose size is known.
    pub is_whole: bool,
    pub uses: Vec<Use<'a>>,
}

/// C lets no object be accessed as two of these.
#[derive(PartialEq)]
enum Class {
    Integer(u32),
    Float(u32),
    Pointer,
}

/// The base objects that something else might lead to, in the order of the text.
pub fn base_objects<'a>(
    region: &Region,
    references: &[Modelled<'a>],
) -> Result<Vec<BaseObject<'a>>> {
    let (mut objects, mut ids) = (Vec::new(), BTreeMap::<Key, usize>::new());
    for &Modelled { reference, recovered, access } in references {
        let (path, (root, hops)) = (&reference.path, reference.path.key());
        let symbol = region.symbol(root);
        let pointers = hops.iter().positions(|hop| *hop == Hop::Through).map(Some);
        for link in [None].into_iter().chain(pointers) {
            let origin = match link {
                None if !symbol.address_escapes || symbol.ty.element().is_const => continue,
                None if symbol.storage == Storage::Region => continue,
                None => Origin::Variable,
                Some(0) if symbol.owns_block => continue,
                Some(0) if symbol.ty.is_restrict => Origin::Restricted,
                Some(0) if symbol.storage == Storage::Parameter => Origin::Argument,
                Some(_) => Origin::Pointer,
            };
            let length = link.map_or(0, |at| at + 1);
            let id = *ids.entry((root, hops[..length].to_vec())).or_insert(objects.len());
            if id == objects.len() {
                let (base, rows) =
                    (base(region, path, link.unwrap_or(0)), sets::tuple(0)?.universe());
                let name = base.filled(|_| String::new()).trim_end_matches("[]").into();
                let (object, written, elements, indices) = (id, false, None, None);
                let footprint =
                    Footprint { object, written, origin, base, rows, elements, indices };
                let is_whole =
                    link.is_none() && !matches!(symbol.ty.kind, TypeKind::Array(_, None));
                objects.push(BaseObject { name, footprint, is_whole, uses: Vec::new() });
            }
            // Otherwise it only reads a pointer on the way to the reference's own element.
            let is_last = length >= path.pointer_links();
            let flexible = path.flexible_member().filter(|_| is_last);
            let links = flexible.or(link).unwrap_or(0);
            let (base, writes) = (base(region, path, links), reference.writes && is_last);
            let has_rows = base.count_brackets() > 0;
            let recovered = recovered.filter(|_| is_last && flexible.is_none() && !has_rows);
            let (access, class) = (access.filter(|_| is_last), class(region, path, is_last));
            objects[id].footprint.written |= writes;
            objects[id].uses.push(Use { reference, links, base, recovered, access, writes, class });
        }
    }
    Ok(objects)
}

/// The lvalue that the first links of a path make.
fn base(region: &Region, path: &AccessPath, links: usize) -> Lvalue {
    let step = |link: &Link| match (link.hop.step(), &link.offset) {
        (Some(step), _) => step,
        (_, Some(offset)) if offset.implied => Step::First,
        _ => Step::Brackets(vec![Stride::ONE]),
    };
    let variable = region.symbol(path.root).name.clone();
    Lvalue { variable, steps: path.links[..links].iter().map(step).collect() }
}

/// The pointers whose targets the first links of a path name before any subscript.
pub fn fixed_pointers(region: &Region, path: &AccessPath, links: usize) -> Vec<Lvalue> {
    let fixed = &path.links[..base(region, path, links).head().steps.len()];
    fixed
        .iter()
        .positions(|link| link.hop == Hop::Through)
        .map(|at| base(region, path, at))
        .collect()
}

/// Absent for what may alias anything: characters, whole structs, puns and the members of unions.
fn class(region: &Region, path: &AccessPath, is_last: bool) -> Option<Class> {
    let is_shared = path.links.iter().any(|link| link.hop.shares_bytes());
    match &path.ty(region).kind {
        _ if is_shared || region.dialect.types_alias => None,
        _ if !is_last => Some(Class::Pointer),
        TypeKind::Integer(it) if it.rank != Rank::Char => Some(Class::Integer(it.bits)),
        TypeKind::Float(float) | TypeKind::Complex(float) => Some(Class::Float(*float as u32)),
        TypeKind::Pointer(_) => Some(Class::Pointer),
        _ => None,
    }
}

impl<'a> Use<'a> {
    pub fn offset(&self) -> Option<&'a Offset> {
        self.reference.path.links.get(self.links)?.offset.as_ref()
    }

    /// Whether C's rule on types keeps the two uses apart.
    pub fn differs_in_type(&self, other: &Use) -> bool {
        self.class.as_ref().zip(other.class.as_ref()).is_some_and(|(a, b)| a != b)
    }
}

impl BaseObject<'_> {
    /// Whether it stands for the rows of a table of pointers.
    pub fn in_table(&self) -> bool {
        self.uses.iter().any(|used| used.base.count_brackets() > 0)
    }

    /// The field that leads to its elements, if data decides whether any of them is touched.
    pub fn guarded_base(&self) -> Option<String> {
        self.uses.iter().all(|used| used.reference.doubtful).then_some(())?;
        let used = self.uses.iter().find(|it| it.links > 0 && it.base.count_brackets() == 0)?;
        Some(used.base.filled(|_| String::new()))
    }

    /// Whether its own rows must not overlap one another.
    pub fn has_written_rows(&self) -> bool {
        self.footprint.written && self.in_table()
    }

    /// Whether a store to this object could change a size that the other holds.
    pub fn may_change_size_in(&self, other: &BaseObject) -> bool {
        let stores = self.uses.iter().filter(|used| used.writes);
        let sizes = other.uses.iter().filter(|used| used.reference.is_parameter);
        self.footprint.may_clash(&other.footprint)
            && stores.cartesian_product(sizes).any(|(a, b)| !a.differs_in_type(b))
    }
}
