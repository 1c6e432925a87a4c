//! `memset`, `memcpy` and `calloc` of whole elements, as the loops that they amount to.

use super::Converter;
use crate::front::library;
use crate::front::preprocess::Extent;
use crate::front::syntax::{EntityId, Term, TermKind, Ty, TyKind};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::Rank;

/// The factors of a block's number of rows, and the lengths of a row's dimensions.
type Shape<'t> = (Vec<&'t Term>, Vec<&'t Term>);

/// What a call writes.
#[derive(Clone, Copy)]
enum Contents<'t> {
    Zero,
    /// One value in every byte.
    Byte(&'t Term),
    /// Those at this pointer.
    Elements(&'t Term),
}

/// A size in bytes as a product.
#[derive(Default)]
struct Factors<'t> {
    counts: Vec<&'t Term>,
    /// What each `sizeof` measures, without its lengths, which are among the counts.
    elements: Vec<&'t Ty>,
}

impl<'t> Factors<'t> {
    fn add(&mut self, term: &'t Term) -> Option<()> {
        let ty = term.ty.as_integer()?;
        match &term.kind {
            TermKind::Binary(BinaryOp::Mul, left, right) if ty.signed || ty.bits == 64 => {
                self.add(left)?;
                self.add(right)?;
            }
            TermKind::Cast(_, operand) if ty.bits == 64 => self.add(operand)?,
            TermKind::SizeOf(measured, _) => {
                self.counts.extend(lengths(measured)?);
                self.elements.push(measured.element());
            }
            _ => self.counts.push(term),
        }
        Some(())
    }
}

/// Those of an array of any number of dimensions, outermost first.
fn lengths(ty: &Ty) -> Option<Vec<&Term>> {
    let each = ty.levels().map_while(|level| match &level.kind {
        TyKind::Array(_, length) => Some(length.as_deref()),
        _ => None,
    });
    each.collect()
}

/// The array that a pointer expression leads into, if that is a row or member of something larger.
/// A block that begins there may run on into what follows.
fn enclosing_part(pointer: &Term) -> Option<&Term> {
    match &pointer.kind {
        TermKind::Name(_) => None,
        TermKind::Unary(UnaryOp::Address, place) => match &place.kind {
            TermKind::Index(base, _) => enclosing_part(base),
            _ => Some(place),
        },
        TermKind::Index(..) | TermKind::Member { .. } | TermKind::Unary(UnaryOp::Deref, _) => {
            pointer.ty.is_array().then_some(pointer)
        }
        _ => pointer.operands().into_iter().find_map(enclosing_part),
    }
}

impl Converter<'_> {
    /// Absent for any other call, and where the size is no plain count of elements.
    pub(super) fn block_call(&mut self, call: &Term) -> Option<StmtKind> {
        let TermKind::Call(callee, arguments) = &call.kind else { return None };
        let [target, source, size] = &arguments[..] else { return None };
        let contents = match library::name_of(callee, self.program, self.stream)? {
            "memset" if source.is_zero() => Contents::Zero,
            "memset" => Contents::Byte(source),
            "memcpy" => Contents::Elements(source.without_casts()),
            _ => return None,
        };
        (!self.in_helper() && !arguments.iter().any(Term::has_effect)).then_some(())?;
        let (target, at) = (target.without_casts(), call.extent);
        (!target.ty.target()?.element().qualifiers.is_const).then_some(())?;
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
    pub(super) fn clearing(&mut self, id: EntityId) -> Option<Stmt> {
        let (entity, at) = (self.program.entity(id), self.site.entry());
        let TermKind::Call(callee, arguments) = &entity.initializer.as_ref()?.without_casts().kind
        else {
            return None;
        };
        (library::name_of(callee, self.program, self.stream)? == "calloc").then_some(())?;
        let name = Extent { start: entity.scope.start, end: entity.scope.start + 1 };
        let pointer = Term { kind: TermKind::Name(id), ty: entity.ty.clone(), extent: name };
        let mut factors = Factors::default();
        arguments.iter().try_for_each(|argument| factors.add(argument))?;
        let (rows, inner) = self.shape(entity.ty.target()?, factors)?;
        let kind = self.copying_loops(&pointer, Contents::Zero, &rows, &inner, at)?;
        Some(Stmt { kind, span: self.stream.span(at), label: None })
    }

    fn copying_loops(
        &mut self,
        target: &Term,
        contents: Contents,
        rows: &[&Term],
        inner: &[&Term],
        at: Extent,
    ) -> Option<StmtKind> {
        let mut bounds = vec![self.product(rows, at)?];
        for length in inner {
            bounds.push(self.product(&[length], at)?);
        }
        let counters: Vec<_> = bounds.iter().map(|_| self.new_counter(at)).collect();
        let value = match contents {
            Contents::Zero => self.integer(0, at),
            Contents::Byte(byte) => self.filled(target.ty.target()?.element(), byte)?,
            Contents::Elements(source) => self.element_of(source, &counters)?,
        };
        let element = self.element_of(target, &counters)?;
        let assignment = ExprKind::Assign(None, Box::new(element), Box::new(value));
        let mut kind =
            StmtKind::Expr(self.node(assignment, &target.ty.target()?.element().decayed(), at));
        for (counter, bound) in counters.into_iter().zip(bounds).rev() {
            kind = self.counting_loop(counter, bound, kind, at);
        }
        Some(kind)
    }

    /// The integer element that has `byte` in each of its bytes, if it has one byte or they are all ones.
    fn filled(&mut self, element: &Ty, byte: &Term) -> Option<Expr> {
        let is_formula = byte.ty.as_integer().is_some() && byte.is_formula();
        let rank = element.as_integer().filter(|_| is_formula)?.rank;
        let value = match self.evaluator().value(byte) {
            _ if rank == Rank::Char => self.expr(byte).ok()?,
            Some(known) if known & 0xFF == 0xFF && rank != Rank::Bool => {
                self.rely_on_value(
                    &format!("({})", self.spelling(byte.extent)?),
                    known,
                    byte.extent,
                );
                let zero = Box::new(self.integer(0, byte.extent));
                self.node(
                    ExprKind::Unary(UnaryOp::Complement, zero),
                    &self.site.unit.target.int(),
                    byte.extent,
                )
            }
            _ => return None,
        };
        let cast = ExprKind::Cast(self.ty(element).specifier()?.into(), Box::new(value));
        Some(self.node(cast, &element.decayed(), byte.extent))
    }

    /// The shape of `size` bytes at `pointer`, unless they may leave the array that it leads into.
    fn dimensions<'t>(&mut self, pointer: &'t Term, size: &'t Term) -> Option<Shape<'t>> {
        let mut factors = Factors::default();
        factors.add(size)?;
        let (rows, inner) = self.shape(pointer.ty.target()?, factors)?;
        let stays_inside = enclosing_part(pointer).is_none_or(|part| {
            let own = lengths(&part.ty).unwrap_or_default();
            let fills = matches!((&own[..], &rows[..]), ([own, ..], [only]) if self.is_same_length(own, only));
            std::ptr::eq(part, pointer) && fills
        });
        stays_inside.then_some((rows, inner))
    }

    fn shape<'t>(&mut self, row: &'t Ty, factors: Factors<'t>) -> Option<Shape<'t>> {
        let bytes = match factors.elements[..] {
            [] => 1,
            [only] => self.rely_on_type(only).ok().and(self.evaluator().size_of(only))?,
            _ => return None,
        };
        let is_plain = row.element().is_arithmetic() && !row.element().qualifiers.is_volatile;
        (is_plain && self.evaluator().size_of(row.element()) == Some(bytes)).then_some(())?;
        let (mut rows, inner) = (factors.counts, lengths(row)?);
        for length in &inner {
            rows.remove(rows.iter().rposition(|count| self.is_same_length(count, length))?);
        }
        Some((rows, inner))
    }

    fn is_same_length(&self, a: &Term, b: &Term) -> bool {
        let text =
            |term: &Term| self.spelling(term.extent).filter(|_| self.is_portable(term.extent));
        text(a).is_some() && text(a) == text(b)
    }

    fn counter_type(&self) -> Ty {
        self.site.unit.target.ty(Rank::LongLong, true)
    }

    /// Absent if a factor reads an element, which the call might overwrite.
    fn product(&mut self, factors: &[&Term], at: Extent) -> Option<Expr> {
        let (ty, mut product) = (self.counter_type(), None);
        for &factor in factors {
            let reads_element = factor.any(&mut |part| {
                matches!(part.kind, TermKind::Index(..) | TermKind::Unary(UnaryOp::Deref, _))
            });
            let factor = match at.contains(factor.extent) {
                true => self.expr(factor).ok().filter(|_| !reads_element)?,
                false => self.outer_term(factor)?,
            };
            let wide = self.node(ExprKind::Cast("long long".into(), Box::new(factor)), &ty, at);
            product = Some(match product {
                Some(left) => {
                    let kind = ExprKind::Binary(BinaryOp::Mul, Box::new(left), Box::new(wide));
                    self.node(kind, &ty, at)
                }
                None => wide,
            });
        }
        product.or_else(|| Some(self.integer(1, at)))
    }

    fn new_counter(&mut self, at: Extent) -> SymbolId {
        let name = self.site.unit.fresh_name(&format!("at{}", self.symbols.len()));
        let symbol = self.add_symbol(None, name, Storage::Region, self.stream.span(at));
        self.symbols[symbol.0].ty = self.ty(&self.counter_type());
        symbol
    }

    fn counter(&mut self, symbol: SymbolId, at: Extent) -> Box<Expr> {
        Box::new(self.node(ExprKind::Variable(symbol), &self.counter_type(), at))
    }

    fn element_of(&mut self, pointer: &Term, counters: &[SymbolId]) -> Option<Expr> {
        let mut expr = self.expr(pointer).ok()?;
        for (&counter, ty) in counters.iter().zip(pointer.ty.levels().skip(1)) {
            let kind = ExprKind::Index(Box::new(expr), self.counter(counter, pointer.extent));
            expr = self.node(kind, ty, pointer.extent);
        }
        Some(expr)
    }

    /// `for (long long counter = 0; counter < bound; counter++) body`
    fn counting_loop(
        &mut self,
        counter: SymbolId,
        bound: Expr,
        body: StmtKind,
        at: Extent,
    ) -> StmtKind {
        let (ty, span) = (self.counter_type(), self.stream.span(at));
        let start =
            ExprKind::Assign(None, self.counter(counter, at), Box::new(self.integer(0, at)));
        let test = ExprKind::Binary(BinaryOp::Lt, self.counter(counter, at), Box::new(bound));
        let step = ExprKind::Step { target: self.counter(counter, at), up: true, prefix: false };
        let declaration = StmtKind::Declare(counter, vec![self.node(start, &ty, at)]);
        StmtKind::For {
            init: vec![Stmt { kind: declaration, span, label: None }],
            condition: Some(self.node(test, &self.site.unit.target.int(), at)),
            step: Some(self.node(step, &ty, at)),
            body: Box::new(Stmt { kind: body, span, label: None }),
        }
    }
}
