//! `memset`, `memcpy` and `calloc` of whole elements become the loops that they amount to.
//!
//! ```c
//! memcpy(b, a, n * sizeof *a);    →    for (long long at = 0; at < n; at++) b[at] = a[at];
//! ```

use super::{BodyKind, Context};

use crate::ir::effects::has_effect;
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Extent, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Rank, Type, TypeKind};

/// The factors of a block's number of rows, and the lengths of a row's dimensions.
type Shape<'t> = (Vec<&'t Expr>, Vec<&'t Expr>);

/// What a call writes.
#[derive(Clone, Copy)]
enum Contents<'t> {
    Zero,
    /// One value in every byte.
    Byte(&'t Expr),
    /// Those at this pointer.
    Elements(&'t Expr),
}

/// A size in bytes as a product.
#[derive(Default)]
struct Factors<'t> {
    counts: Vec<&'t Expr>,
    /// What each `sizeof` measures, without its lengths, which are among the counts.
    elements: Vec<&'t Type>,
}

impl<'t> Factors<'t> {
    fn add(&mut self, term: &'t Expr) -> Option<()> {
        let ty = term.ty.as_integer()?;
        match &term.kind {
            ExprKind::Binary(BinaryOp::Mul, left, right) if ty.signed || ty.bits == 64 => {
                self.add(left)?;
                self.add(right)?;
            }
            ExprKind::Cast(_, operand) if ty.bits == 64 => self.add(operand)?,
            ExprKind::SizeOf(measured, _) => {
                self.counts.extend(lengths(measured)?);
                self.elements.push(measured.element());
            }
            _ => self.counts.push(term),
        }
        Some(())
    }
}

/// Those of an array of any number of dimensions, outermost first.
pub fn lengths(ty: &Type) -> Option<Vec<&Expr>> {
    let each = ty.levels().map_while(|level| match &level.kind {
        TypeKind::Array(_, length) => Some(length.as_deref()),
        _ => None,
    });
    each.collect()
}

/// The array that a pointer expression leads into, if that is a row or member of something larger.
/// A block that begins there may run on into what follows.
fn enclosing_part(pointer: &Expr) -> Option<&Expr> {
    match &pointer.kind {
        ExprKind::Variable(_) => None,
        ExprKind::Unary(UnaryOp::Address, place) => match &place.kind {
            ExprKind::Index(base, _) => enclosing_part(base),
            _ => Some(place),
        },
        ExprKind::Index(..) | ExprKind::Member { .. } | ExprKind::Unary(UnaryOp::Deref, _) => {
            pointer.ty.is_array().then_some(pointer)
        }
        _ => pointer.parts().into_iter().find_map(enclosing_part),
    }
}

/// A helper keeps its text, so its calls stay calls.
pub fn run(context: &mut Context, body: &mut [Stmt], kind: BodyKind) {
    for stmt in body.iter_mut().filter(|_| kind == BodyKind::Region) {
        stmt.each_statement_mut(&mut |stmt| {
            if let StmtKind::Expr(call) = &stmt.kind
                && let Some(loops) = context.block_call(call)
            {
                stmt.kind = loops.kind;
            }
        });
    }
}

impl Context<'_> {
    /// Absent for any other call, and where the size is no plain count of elements.
    fn block_call(&mut self, call: &Expr) -> Option<Stmt> {
        let ExprKind::Call(callee, arguments) = &call.kind else { return None };
        let [target, source, size] = &arguments[..] else { return None };
        let contents = match self.site.program.library_name(callee)? {
            "memset" if source.is_zero() => Contents::Zero,
            "memset" => Contents::Byte(source),
            "memcpy" => Contents::Elements(source.without_casts()),
            _ => return None,
        };
        (!arguments.iter().any(|it| has_effect(self.site.program, it))).then_some(())?;
        let (target, at) = (target.without_casts(), call.extent);
        (!target.ty.target()?.element().is_const).then_some(())?;
        let (rows, inner) = self.dimensions(target, size)?;
        if let Contents::Elements(source) = contents {
            let (_, own) = self.dimensions(source, size)?;
            let kinds =
                [target.ty.target()?, source.ty.target()?].map(|row| row.element().specifier());
            let is_alike = own.iter().zip(&inner).all(|(a, b)| self.is_same_length(a, b));
            (kinds[0] == kinds[1] && own.len() == inner.len() && is_alike).then_some(())?;
        }
        self.copying_loops(target, contents, &rows, &inner, at)
    }

    /// Loops that clear all of a pointer's block, if that comes from `calloc` as it is declared.
    pub(super) fn clearing(&mut self, id: SymbolId) -> Option<Stmt> {
        let (entity, at) = (self.site.program.entity(id), self.site.entry());
        let ExprKind::Call(callee, arguments) = &entity.initializer.as_ref()?.without_casts().kind
        else {
            return None;
        };
        (self.site.program.library_name(callee)? == "calloc").then_some(())?;
        let name = Extent { start: entity.scope.start, end: entity.scope.start + 1 };
        let pointer =
            Expr::at(ExprKind::Variable(id), entity.ty.clone(), self.site.stream.span(name));
        let pointer = Expr { extent: name, ..pointer };
        let mut factors = Factors::default();
        arguments.iter().try_for_each(|argument| factors.add(argument))?;
        let (rows, inner) = self.shape(entity.ty.target()?, factors)?;
        self.copying_loops(&pointer, Contents::Zero, &rows, &inner, at)
    }

    /// Loops that clear an array of these `lengths`, which the text at `at` spells.
    pub(super) fn clearing_loops(
        &mut self,
        array: &Expr,
        lengths: &[&Expr],
        at: Extent,
    ) -> Option<Stmt> {
        let (rows, inner) = lengths.split_at_checked(1)?;
        self.copying_loops(array, Contents::Zero, rows, inner, at)
    }

    fn copying_loops(
        &mut self,
        target: &Expr,
        contents: Contents,
        rows: &[&Expr],
        inner: &[&Expr],
        at: Extent,
    ) -> Option<Stmt> {
        let (span, mut bounds) = (self.site.stream.span(at), vec![self.product(rows, at)?]);
        for length in inner {
            bounds.push(self.product(&[length], at)?);
        }
        let storage =
            if self.site.is_in_callee(at.start) { Storage::Helper } else { Storage::Region };
        let counters: Vec<_> =
            bounds.iter().map(|_| self.add(None, self.counter_type(), storage, span)).collect();
        let value = match contents {
            Contents::Zero => self.integer(0, span),
            Contents::Byte(byte) => self.filled(target.ty.target()?.element(), byte)?,
            Contents::Elements(source) => self.element_of(source, &counters),
        };
        let assignment = Expr { span, ..self.element_of(target, &counters).assigned(value) };
        let body = Stmt::made(StmtKind::Expr(assignment), span);
        Some(
            counters
                .into_iter()
                .zip(bounds)
                .rfold(body, |body, (counter, bound)| self.counting_loop(counter, bound, body)),
        )
    }

    /// The integer element that has `byte` in each of its bytes, if it has one byte or they are all
    /// ones.
    fn filled(&mut self, element: &Type, byte: &Expr) -> Option<Expr> {
        let is_formula = byte.ty.as_integer().is_some() && byte.is_formula();
        let rank = element.as_integer().filter(|_| is_formula)?.rank;
        let value = match self.site.evaluator().value(byte) {
            _ if rank == Rank::Char => byte.clone(),
            Some(known) if known & 0xFF == 0xFF && rank != Rank::Bool => {
                let text = format!("({})", self.site.spelling(byte.extent)?);
                self.assumptions.rely_on_value(&text, known, byte.extent);
                let ones = ExprKind::Unary(UnaryOp::Complement, self.integer(0, byte.span).into());
                Expr::at(ones, self.site.unit.target.int(), byte.span)
            }
            _ => return None,
        };
        let spelling = element.written.and_then(|written| self.site.type_spelling(written));
        Some(value.cast(&Type { spelling, ..element.clone() }.specifier()?, element.decayed()))
    }

    /// The shape of `size` bytes at `pointer`, unless they may leave the array that it leads into.
    fn dimensions<'t>(&mut self, pointer: &'t Expr, size: &'t Expr) -> Option<Shape<'t>> {
        let mut factors = Factors::default();
        factors.add(size)?;
        let (rows, inner) = self.shape(pointer.ty.target()?, factors)?;
        let stays_inside = enclosing_part(pointer).is_none_or(|part| {
            let own = lengths(&part.ty).unwrap_or_default();
            let fills = matches!((&own[..], &rows[..]), ([own, ..], [only]) if self.is_same_length(own, only));
            // Nothing follows a flexible array member.
            let is_flexible = matches!(part.kind, ExprKind::Member { .. })
                && matches!(part.ty.kind, TypeKind::Array(_, None));
            is_flexible || std::ptr::eq(part, pointer) && fills
        });
        stays_inside.then_some((rows, inner))
    }

    fn shape<'t>(&mut self, row: &'t Type, factors: Factors<'t>) -> Option<Shape<'t>> {
        let bytes = match factors.elements[..] {
            [] => 1,
            [only] => {
                self.assumptions.rely_on_type(only).ok().and(self.site.evaluator().size_of(only))?
            }
            _ => return None,
        };
        let is_plain = row.element().is_arithmetic() && !row.element().is_volatile;
        (is_plain && self.site.evaluator().size_of(row.element()) == Some(bytes)).then_some(())?;
        let (mut rows, inner) = (factors.counts, lengths(row)?);
        for length in &inner {
            rows.remove(rows.iter().rposition(|count| self.is_same_length(count, length))?);
        }
        Some((rows, inner))
    }

    fn is_same_length(&self, a: &Expr, b: &Expr) -> bool {
        let text = |term: &Expr| {
            self.site.spelling(term.extent).filter(|_| self.site.is_portable(term.extent))
        };
        text(a).is_some() && text(a) == text(b)
    }

    /// Absent if a factor reads an element, which the call might overwrite.
    fn product(&mut self, factors: &[&Expr], at: Extent) -> Option<Expr> {
        let (ty, span) = (self.counter_type(), self.site.stream.span(at));
        let is_element = |part: &Expr| {
            matches!(part.kind, ExprKind::Index(..) | ExprKind::Unary(UnaryOp::Deref, _))
        };
        let wide = factors.iter().map(|&factor| {
            let factor = match at.contains(factor.extent) {
                true => (!factor.any(&mut |part| is_element(part))).then(|| factor.clone()),
                false => self.repeated(factor),
            };
            Some(Expr { span, ..factor?.cast("long long", ty.clone()) })
        });
        let wide = wide.collect::<Option<Vec<_>>>()?.into_iter();
        let product = wide.reduce(|left, right| left.joined(BinaryOp::Mul, right, ty.clone()));
        Some(product.unwrap_or(self.integer(1, span)))
    }

    fn element_of(&self, pointer: &Expr, counters: &[Expr]) -> Expr {
        let levels = counters.iter().zip(pointer.ty.levels().skip(1));
        levels.fold(pointer.clone(), |base, (counter, ty)| {
            let kind =
                ExprKind::Index(base.into(), Expr { span: pointer.span, ..counter.clone() }.into());
            Expr::at(kind, ty.clone(), pointer.span)
        })
    }
}
