//! `_Generic`, which stands for the expression that it selects wherever our types can tell which.
//!
//! ```c
//! _Generic(x, float: sqrtf, default: sqrt)(x)    // sqrtf(x), for a float
//! ```

use super::Parser;
use crate::front::preprocess::Extent;
use crate::ir::program::{EntityKind, Selection};
use crate::ir::tree::{Expr, ExprKind};
use crate::ir::types::{Rank, Type, TypeKind};
use itertools::Itertools;
use lang_c::ast::{GenericAssociation, GenericSelection};
use lang_c::span::Node;
use std::mem::discriminant;

impl Parser<'_> {
    pub(super) fn selection(&mut self, generic: &Node<GenericSelection>) -> Expr {
        let control = self.term(&generic.node.expression);
        let first = self.text.token_at(generic.span.start);
        let start =
            first + self.stream.tokens[first..].iter().take_while(|it| !it.is("_Generic")).count();
        let extent = Extent { start, end: self.stream.after_group(start + 1) };
        let (mut types, mut operands, mut fits, mut default) = (vec![], vec![], vec![], None);
        for association in &generic.node.associations {
            let (expression, fit) = match &association.node {
                GenericAssociation::Type(typed) => {
                    let name = &typed.node.type_name;
                    let ty = self.type_name(name);
                    let is_exact = self.is_exact(self.text.extent(name.span));
                    let fit = compatible(&control.ty.decayed(), &ty);
                    types.push(ty);
                    (&typed.node.expression, fit.filter(|&fits| is_exact || !fits))
                }
                GenericAssociation::Default(expression) => {
                    default = Some(operands.len());
                    (expression, Some(false))
                }
            };
            operands.push(self.term(expression));
            fits.push(fit);
        }
        // The program compiles, so exactly one fits, or else there is a default.
        let possible = fits.iter().positions(|&fit| fit != Some(false)).chain(default);
        let selected = fits.iter().position(|&fit| fit == Some(true));
        let selected = selected.or(possible.exactly_one().ok());
        let Some(selected) = selected.filter(|_| self.has_exact_type(&control)) else {
            operands.insert(0, control);
            return self.other("the choice of this `_Generic` among such types", operands, extent);
        };
        let term = operands.swap_remove(selected);
        control.each_part(&mut |part| types.push(part.ty.clone()));
        let selected = self.grouped(&term);
        self.program.selections.push(Selection { extent, selected, types });
        term
    }

    /// We give a bit-field the type that it computes in, and a choice of pointers that of one arm.
    fn has_exact_type(&self, control: &Expr) -> bool {
        !control.any(&mut |part| match &part.kind {
            ExprKind::Member { base, field, .. } => {
                self.program.member(&base.ty, field).is_none_or(|member| member.is_bit_field)
            }
            ExprKind::Conditional(..) => !part.ty.is_arithmetic(),
            ExprKind::Statements(_) => true,
            ExprKind::Integer(_, text) => &**text == "nullptr",
            ExprKind::Variable(id) => self.program.entity(*id).kind == EntityKind::Enumerator(None),
            _ => false,
        })
    }

    /// Whether the words of a type lead to no enumeration, which we take for a plain integer.
    fn is_exact(&self, written: Extent) -> bool {
        let is_plain = |word: &str| word != "enum" && !word.contains("typeof");
        let mut named = self.program.named(self.stream, written).map(|id| self.program.entity(id));
        self.stream.slice(written).iter().all(|token| is_plain(&token.text))
            && named.all(|it| {
                it.kind != EntityKind::Typedef
                    || matches!(it.ty.kind, TypeKind::Record(_))
                    || (it.specifiers.end <= written.start && self.is_exact(it.specifiers))
            })
    }
}

/// Absent where our types do not show it.
fn compatible(one: &Type, other: &Type) -> Option<bool> {
    use TypeKind::*;
    let is_same = match (&one.kind, &other.kind) {
        (Other, _) | (_, Other) | (Function(_), _) | (Array(..), Array(..)) => return None,
        // Plain `char` is neither of the other two.
        (Integer(a), Integer(b)) if a == b && a.rank == Rank::Char => return None,
        (Integer(a), Integer(b)) => a == b,
        (Float(a), Float(b)) | (Complex(a), Complex(b)) => a == b,
        (Pointer(a), Pointer(b)) => compatible(a, b)?,
        // C23 lets two definitions of a struct be one type.
        (Record(a), Record(b)) => (a == b).then_some(true)?,
        (a, b) => discriminant(a) == discriminant(b),
    };
    // An atomic type passes for a volatile one.
    let is_same = is_same && one.qualifiers() == other.qualifiers();
    (!is_same || !one.is_volatile).then_some(is_same)
}
