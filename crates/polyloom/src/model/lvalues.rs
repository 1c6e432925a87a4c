//! The touches that an lvalue makes: its own, and those that find its address.

use super::places::Hop;
use super::sets;
use super::syntax::{self, is_lvalue};
use super::touches::{Part, Touch};
use super::walker::Walker;
use super::{Result, refuse};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprId, ExprKind, UnaryOp};

impl Walker<'_> {
    /// An array or address that is used as a pointer, and so is printed as written.
    pub fn visit_named(&mut self, lvalue: &Expr) -> Result<()> {
        let root = self.place(lvalue)?.root;
        self.effects.named.push((root, self.effects.inside));
        self.visit_address(lvalue, None)
    }

    pub fn visit_lvalue(&mut self, expr: &Expr, reads: bool, writes: bool) -> Result<()> {
        let variable = syntax::as_variable(expr);
        if let Some(symbol) = variable
            && self.note_value(expr.id, symbol)
        {
            return Ok(());
        }
        let mut place = self.place(expr)?.at_depth(self.depth());
        let root = self.region.symbol(place.root);
        let hides_root = |&local: &SymbolId| self.region.symbol(local).name == root.name;
        place.local |= place.indirect && self.effects.declared.iter().any(hides_root);
        if root.ty.is_volatile || place.links.iter().any(|link| link.ty.is_volatile) {
            let reason = format!("{} is volatile", syntax::quoted(expr, "this access"));
            return refuse(expr.span, reason, "copy it to a plain variable outside the loops");
        }
        if root.storage == Storage::ThreadLocal {
            let reason =
                format!("`{}` is thread-local, so other threads would not see it", root.name);
            return refuse(expr.span, reason, "copy it, or its address, to a local variable first");
        }
        self.visit_address(expr, Some(expr.id))?;
        if root.storage == Storage::Helper || self.effects.declared.contains(&place.root) {
            if place.links.iter().any(|link| link.hop == Hop::Through) {
                let reason = format!("it is not known where the pointers in `{}` point", root.name);
                return refuse(expr.span, reason, "subscript the arrays themselves");
            }
            return Ok(());
        }
        let symbol = place.root;
        if root.storage != Storage::Region {
            self.note_access(&place);
        }
        self.effects.touches.push(Touch {
            node: (!self.effects.in_helper).then_some(expr.id),
            reads,
            writes,
            conditional: self.conditional,
            doubtful: self.conditional && self.jumps != self.effects.jumps,
            inside: self.effects.inside,
            exposed: reads && !self.effects.surely_written.contains(&symbol),
            maybe_iterator: !self.is_stored(symbol),
            ..Touch::new(place, expr.span, self.domain.clone())
        });
        Ok(())
    }

    /// Notes a variable's value if it is a function of the instance, and says whether it is.
    fn note_value(&mut self, node: ExprId, symbol: SymbolId) -> bool {
        let effects = &self.effects;
        if effects.in_helper
            || effects.written.contains(&symbol)
            || !self.bindings.contains_key(&symbol)
        {
            return false;
        }
        let known = self
            .integer_variable(symbol)
            .filter(|value| !value.products.values().any(sets::varies));
        let Some(value) = known.and_then(|value| self.affine(&value)) else { return false };
        self.effects.values.push((node, sets::at_depth(&value, self.effects.depth)));
        true
    }

    /// Visits what is evaluated to find an lvalue, as parts of the touch `of`.
    fn visit_address(&mut self, lvalue: &Expr, of: Option<ExprId>) -> Result<()> {
        match &lvalue.kind {
            ExprKind::Index(base, index) => {
                self.visit_pointer(base, of)?;
                self.visit_part(index, of, Some(index.id))
            }
            ExprKind::Member { base, arrow: false, .. } => self.visit_address(base, of),
            ExprKind::Member { base, .. } | ExprKind::Unary(UnaryOp::Deref, base) => {
                self.visit_pointer(base, of)
            }
            _ => Ok(()),
        }
    }

    fn visit_pointer(&mut self, expr: &Expr, of: Option<ExprId>) -> Result<()> {
        match &expr.kind {
            ExprKind::Variable(_) if !syntax::is_array(&expr.ty) => self.visit_part(expr, of, None),
            _ if is_lvalue(expr) && (of.is_some() || syntax::is_array(&expr.ty)) => {
                self.visit_address(expr, of)
            }
            ExprKind::Unary(UnaryOp::Address, operand) => self.visit_address(operand, of),
            ExprKind::Cast(_, operand) => self.visit_pointer(operand, of),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, left, right) => {
                let (base, by) =
                    if left.ty.as_integer().is_none() { (left, right) } else { (right, left) };
                self.visit_pointer(base, of)?;
                self.visit_part(by, of, Some(by.id))
            }
            _ => self.visit_part(expr, of, None),
        }
    }

    fn visit_part(
        &mut self,
        expr: &Expr,
        of: Option<ExprId>,
        subscript: Option<ExprId>,
    ) -> Result<()> {
        let outer = self.effects.inside;
        if !self.effects.in_helper {
            self.effects.inside = of.map(|lvalue| Part { lvalue, subscript }).or(outer);
        }
        let visited = self.visit(expr);
        self.effects.inside = outer;
        visited
    }
}
