//! Which structs are no more than their fields.

use crate::front::site::Site;
use crate::ir::program::{Layout, Program};
use crate::ir::tree::Extent;
use crate::ir::types::{Type, TypeKind};

pub fn is_record(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Record(_))
}

/// Whether an assignment can stand in for the initializer of such a type.
pub fn is_assignable(program: &Program, ty: &Type) -> bool {
    let mut members = program.layout(ty.element()).into_iter().flat_map(|it| &it.members);
    members.all(|it| !it.ty.element().is_const && is_assignable(program, &it.ty))
}

/// The layout of a struct whose members are all named, whole and not volatile, with the tokens
/// that define it. An attribute could change its size, or what it may alias.
pub fn plain<'a>(site: Site<'a>, ty: &Type) -> Option<(&'a Layout, Extent)> {
    let layout = site.program.layout(ty).filter(|it| !it.is_union && !it.has_anonymous)?;
    let (first, last) = (layout.members.first()?.declaration, layout.members.last()?.declaration);
    let tokens = &site.stream.tokens;
    let open = tokens[..first.start].iter().rposition(|it| it.is("{"))?;
    let start = tokens[..open].iter().rposition(|it| it.is("struct"))?;
    let close = site.stream.after_group(open).max(last.end);
    let end = close + tokens[close..].iter().position(|it| it.is(";"))?;
    let is_attribute = |word: &str| {
        ["attribute", "Alignas", "alignas", "aligned", "packed"].contains(&word.trim_matches('_'))
    };
    let is_plain = layout.members.iter().all(|member| {
        !member.is_bit_field
            && !member.ty.element().is_volatile
            && !member
                .ty
                .levels()
                .flat_map(|it| it.alias)
                .any(|id| site.unit.has_attribute(id, "aligned"))
    });
    (is_plain && !tokens[start..end].iter().any(|it| is_attribute(&it.text)))
        .then_some((layout, Extent { start, end: close }))
}

/// The size of a type in which every byte belongs to a number or a pointer.
pub fn unpadded_size(site: Site, ty: &Type) -> Option<i128> {
    size_and_alignment(site, ty).map(|(size, _)| size)
}

/// No target aligns a scalar more strictly than to its size.
fn size_and_alignment(site: Site, ty: &Type) -> Option<(i128, i128)> {
    match &ty.kind {
        TypeKind::Array(element, length) => {
            let (size, alignment) = size_and_alignment(site, element)?;
            Some((size.checked_mul(site.evaluator().value(length.as_ref()?)?)?, alignment))
        }
        TypeKind::Record(_) => {
            let (mut offset, mut strictest) = (0i128, 1);
            for member in &plain(site, ty)?.0.members {
                let (size, alignment) = size_and_alignment(site, &member.ty)?;
                (offset % alignment == 0).then_some(())?;
                (offset, strictest) = (offset.checked_add(size)?, strictest.max(alignment));
            }
            (offset % strictest == 0).then_some((offset, strictest))
        }
        _ => site.evaluator().size_of(ty).map(|size| (size, size)),
    }
}
