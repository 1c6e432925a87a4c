//! Parameters that are read from memory, or computed from pointers, on entry to the region.

use super::Evaluator;
use super::conditions::TRUTH;
use crate::diag::Span;
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Expr};
use crate::ir::types::Integer;
use crate::model::scop::formula::{Formula, Operator};
use crate::model::symbolic::{AccessPath, Constraint, Entry, MemoryRef, Polynomial, Style};
use polyloom_isl::Set;

impl Evaluator<'_> {
    /// Notes a use of a variable outside the statements of the model, if a pointer may lead to it.
    pub fn watch_variable(&mut self, id: SymbolId, writes: bool) {
        let (symbol, domain) = (self.region.symbol(id), self.cx.domain().clone());
        if symbol.address_escapes {
            let read = MemoryRef::new(AccessPath::variable(id), symbol.span, domain);
            self.cx.watch(MemoryRef { writes, is_parameter: !writes, ..read });
        }
    }

    /// An integer in memory that the region does not change, such as `image->width`, as a parameter.
    pub(super) fn load(&mut self, expr: &Expr) -> Option<Polynomial> {
        let path = self.path(expr).ok()?;
        self.table_entry(&path)
            .or_else(|| self.parameter_at(path, expr.span, expr.ty.as_integer(), |it| it))
    }

    /// Where the pointer that is kept at `path` on entry to the region is the `function`, or else null.
    pub(super) fn pointer_test(
        &mut self,
        path: AccessPath,
        span: Span,
        function: Option<&str>,
    ) -> Option<Set> {
        let test = |pointer: Formula| match function {
            Some(name) => pointer.binary(BinaryOp::Eq, name).grouped(),
            None => pointer.under(Operator::Not).under(Operator::Not),
        };
        let flag = match path.as_variable() {
            None => self.parameter_at(path, span, Some(TRUTH), test),
            Some(id) => {
                self.variables.has_entry_value(id).then(|| self.watch_variable(id, false))?;
                let value = test(self.region.symbol(id).name.as_str().into());
                self.cx.parameter(Entry::new(&value.to_string(), value, Some(TRUTH)))
            }
        }?;
        // Estimates take a flag to be set, so that stands for the usual case.
        let is_set = flag.affine.add_constant(-1).non_negative_set();
        Some(if function.is_some() { is_set } else { is_set.complement() })
    }

    /// The parameter that `value` makes of what is in memory at `path`.
    fn parameter_at(
        &mut self,
        path: AccessPath,
        span: Span,
        ty: Option<Integer>,
        value: impl Fn(Formula) -> Formula,
    ) -> Option<Polynomial> {
        if !self.variables.exists_on_entry(path.root)
            || path.links.is_empty()
            || self.cx.is_constrained(&Constraint::Written(path.key()))
        {
            return None;
        }
        let (lvalue, mut objects) = self.fixed_lvalue(&path, Style::Code);
        let (lvalue, words) =
            (value(lvalue?), value(self.fixed_lvalue(&path, Style::Words).0?).to_string());
        let value = match objects.pop() {
            Some(last) => {
                objects.into_iter().for_each(|object| self.cx.note_read(object));
                self.cx.speculated_parameter(words, [lvalue, last], ty)
            }
            None => self.cx.parameter(Entry::new(&words, lvalue, ty)),
        }?;
        let read = MemoryRef::new(path, span, self.cx.domain().clone());
        let doubtful = self.cx.nest().is_conditional();
        self.cx.watch(MemoryRef { doubtful, is_parameter: true, ..read });
        Some(value)
    }

    /// Notes the objects that exist, since the original accesses the lvalue here.
    pub fn note_access(&mut self, path: &AccessPath) {
        if !self.cx.nest().is_conditional() {
            let (_, objects) = self.fixed_lvalue(path, Style::Code);
            objects.into_iter().for_each(|object| self.cx.note_read(object));
        }
    }

    /// How many elements one pointer is beyond another, where they start from two variables that
    /// must lead into one array.
    pub(super) fn distance_between_roots(&mut self, to: &Expr, from: &Expr) -> Option<Polynomial> {
        let ends = [self.pointer(to).ok()?, self.pointer_as(from, &to.ty).ok()?];
        let [ahead, behind] = ends.each_ref().map(|end| match &end.links[..] {
            [only] => only.offset.as_ref()?.exact(),
            _ => None,
        });
        let apart = ahead?.sub(behind?);
        let [end, start] = ends.each_ref().map(|end| {
            self.watch_variable(end.root, false);
            let name = &*self.region.symbol(end.root).name;
            self.variables.is_outer(end.root).then(|| Formula::from(name))
        });
        let gap = end?.binary(BinaryOp::Sub, start?);
        let formulas = [gap.grouped(), gap.grouped()];
        Some(self.cx.speculated_parameter(gap.to_string(), formulas, None)?.add(&apart))
    }

    /// The formula of an lvalue, if its subscripts are fixed, and that of each element or pointer's
    /// target on the way, for as long as they are.
    fn fixed_lvalue(&mut self, path: &AccessPath, style: Style) -> (Option<Formula>, Vec<Formula>) {
        let (root, mut objects) = (Formula::from(&*self.region.symbol(path.root).name), Vec::new());
        let lvalue = path.links.iter().try_fold(root, |base, link| {
            if let Some(name) = link.hop.field() {
                return Some(base.under(Operator::Field(name.clone())));
            }
            let known = link.offset.as_ref()?.exact().filter(|known| !known.varies())?;
            let subscript = self.cx.affine(known)?;
            let subscript = self.cx.parameters().spell(&subscript, style).ok()?;
            objects.push(Formula::new(Operator::Index, [base, subscript]));
            objects.last().cloned()
        });
        (lvalue, objects)
    }
}
