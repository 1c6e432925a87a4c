//! Admitting expressions. Size macros, enumeration constants and `sizeof` become nodes with values.

use super::Admission;
use crate::diag::Refusal;
use crate::ir::effects::has_effect;
use crate::ir::program::EntityKind;
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Extent};
use crate::ir::types::{Type, TypeKind};
use std::rc::Rc;

const MAX_EXPRESSION_DEPTH: usize = 2000;
pub(super) const MOVE_OUT: &str = "move it out of the loops";

impl Admission<'_> {
    pub(super) fn expr(&mut self, expr: &mut Expr) -> Result<(), Refusal> {
        if self.expression_depth == MAX_EXPRESSION_DEPTH {
            let reason = format!("an expression nests more than {MAX_EXPRESSION_DEPTH} deep");
            return Err(Refusal::new(expr.span, reason, "split it into several statements"));
        }
        self.expression_depth += 1;
        let outcome = self.kind(expr);
        self.expression_depth -= 1;
        outcome?;
        if expr.is_written() {
            self.check_type(expr)?;
            let is_spelled = self.spells
                && self.is_intact(expr.extent)
                && !self.site.is_in_callee(expr.extent.start);
            expr.spelling = is_spelled.then(|| self.site.spelling(expr.extent)).flatten();
        }
        (expr.ty, expr.id) = (self.ty(&expr.ty), self.region.new_id());
        Ok(())
    }

    /// A node of admitted operands.
    pub(super) fn numbered(&mut self, expr: Expr) -> Expr {
        Expr { ty: self.ty(&expr.ty), id: self.region.new_id(), ..expr }
    }

    fn is_intact(&self, extent: Extent) -> bool {
        self.context.unspellable.range(extent.start..extent.end).next().is_none()
    }

    fn check_type(&self, expr: &Expr) -> Result<(), Refusal> {
        let (what, help) = match expr.ty.kind {
            _ if expr.ty.is_volatile => (
                "is volatile or atomic, so its accesses must stay in order",
                "copy it to an ordinary variable before the loops",
            ),
            TypeKind::Other | TypeKind::Function(_) => (
                "has a type that polyloom does not compute with",
                "use C's standard integer, floating or complex types",
            ),
            _ => return Ok(()),
        };
        Err(self.site.stream.refusal(
            expr.extent,
            format!("`{}` {what}", self.site.quote(expr.extent)),
            help,
        ))
    }

    /// Admits what the node is, and its operands.
    fn kind(&mut self, expr: &mut Expr) -> Result<(), Refusal> {
        let leaf = match &expr.kind {
            ExprKind::Variable(id) => Some(self.name(*id, expr)),
            _ => self.constant_macro(expr).map(Ok),
        };
        if let Some(kind) = leaf {
            expr.kind = kind?;
            return Ok(());
        }
        let refuse = |reason: String, help| Err(Refusal::new(expr.span, reason, help));
        match &expr.kind {
            ExprKind::SizeOf(measured, _) => {
                expr.kind = self.size(expr, measured)?;
                return Ok(());
            }
            ExprKind::Member { base, field, .. } if expr.is_written() => {
                self.member(expr, base, field)?
            }
            ExprKind::Cast(_, list) if matches!(list.kind, ExprKind::List(_)) => {
                let reason = "this compound literal cannot be modelled".into();
                return refuse(reason, "declare a variable, and assign its fields one by one");
            }
            ExprKind::Cast(..) if expr.is_written() => {
                let text = self.type_name(expr)?;
                if let ExprKind::Cast(name, _) = &mut expr.kind {
                    *name = text;
                }
            }
            ExprKind::Call(..) => self.resolve_call(expr)?,
            ExprKind::Undeclared(name) => {
                return refuse(
                    format!("`{name}` has no declaration that polyloom can read"),
                    "declare it in standard C",
                );
            }
            ExprKind::Statements(_) => {
                let first = self.site.stream.file.tokens_in(expr.span).first();
                let what = first.filter(|it| it.is_word()).map_or("({ … })", |it| &it.text);
                let reason = format!("`{what}` runs statements inside an expression");
                return refuse(reason, "move it out of the loops, or make it a function");
            }
            ExprKind::List(_) => {
                return refuse(
                    "an initializer has more braces than its type needs".into(),
                    "remove them",
                );
            }
            ExprKind::Other(what, _) => {
                return refuse(format!("{what} cannot be modelled"), MOVE_OUT);
            }
            _ => {}
        }
        expr.operands_mut().into_iter().try_for_each(|operand| self.expr(operand))
    }

    fn member(&mut self, expr: &Expr, base: &Expr, field: &str) -> Result<(), Refusal> {
        self.site.check_name(field, expr.span)?;
        let Some(member) = self.site.program.member(&base.ty, field) else { return Ok(()) };
        let at = member.declaration.start;
        if at >= self.site.extent().end && !self.site.is_in_callee(at) {
            let reason = format!("the member `{field}` is declared after the loops");
            return Err(Refusal::new(expr.span, reason, "define its type before them"));
        }
        // To admit the lengths is to count the constants in them.
        member.ty.lengths().for_each(|length| drop(self.admitted(length.clone())));
        self.context.assumptions.rely_on_member(base, member)
    }

    /// An object-like macro that expands to exactly this constant, as one node.
    fn constant_macro(&mut self, expr: &Expr) -> Option<ExprKind> {
        (expr.is_written() && self.is_intact(expr.extent)).then_some(())?;
        let is_primary = |layer: &Extent| layer.len() == 1 || layer.len() > expr.extent.len();
        let layers: Vec<Extent> = self.site.stream.layers(expr.extent).filter(is_primary).collect();
        let calls = layers.iter().rev().flat_map(|&layer| self.site.calls_of(layer));
        let call = calls.into_iter().find(|call| self.site.is_one_value(call))?;
        let origins = &self.site.stream.origins[call.extent.start..call.extent.end];
        let varies = &mut |part: &Expr| match part.kind {
            ExprKind::Variable(_) | ExprKind::SizeOf(..) => true,
            _ => !part.is_computation(),
        };
        (!origins.iter().any(|origin| origin.is_positional) && !expr.any(varies)).then_some(())?;
        let (name, overridable) = (call.definition.name.clone(), call.definition.is_overridable());
        let kind = match self.site.evaluator().value(expr) {
            Some(value) => ExprKind::Macro { name, value, overridable },
            None if overridable && matches!(expr.ty.kind, TypeKind::Float(_)) => {
                ExprKind::Constant(name)
            }
            None => return None,
        };
        self.context.assumptions.note_symbolic(call, &expr.ty);
        Some(kind)
    }

    fn name(&mut self, id: SymbolId, expr: &Expr) -> Result<ExprKind, Refusal> {
        let entity = self.site.program.entities.get(id.0).filter(|it| it.storage().is_none());
        let Some(entity) = entity else {
            return self.symbol(id, expr.span).map(ExprKind::Variable);
        };
        match entity.kind {
            EntityKind::Enumerator(Some(value))
                if self.site.is_nameable(id) && self.site.sees(id, self.site.extent()) =>
            {
                self.context.assumptions.rely_on_value(&entity.name, value, entity.specifiers);
                Ok(ExprKind::Integer(value, entity.name.clone()))
            }
            EntityKind::Enumerator(Some(value)) => {
                self.context.assumptions.rely_on(entity.specifiers)?;
                self.context.unspellable.insert(expr.extent.start);
                Ok(ExprKind::Integer(value, format!("({value})").into()))
            }
            EntityKind::Enumerator(None) => {
                let reason = format!("polyloom cannot work out the value of `{}`", entity.name);
                Err(self.site.stream.refusal(
                    expr.extent,
                    reason,
                    "copy it to a variable before the loops",
                ))
            }
            _ => {
                let reason = format!("the function `{}` is used as a value", entity.name);
                Err(self.site.stream.refusal(expr.extent, reason, "call it directly"))
            }
        }
    }

    fn type_name(&mut self, cast: &Expr) -> Result<Rc<str>, Refusal> {
        let (ty, open) = (&cast.ty, cast.extent.start);
        let name = Extent { start: open + 1, end: self.site.stream.after_group(open) - 1 };
        self.context.assumptions.rely_on_type(ty)?;
        let is_fixed = ty.lengths().all(|length| self.site.is_repeatable(length));
        if is_fixed
            && self.site.is_portable(name)
            && !self.site.stream.slice(name).iter().any(|t| t.is("{"))
        {
            return Ok(self.site.plain_text(name));
        }
        self.context.unspellable.insert(name.start);
        self.ty(ty).specifier().map(Rc::from).ok_or_else(|| {
            let reason = format!("the type `{}` changes inside the loops", self.site.quote(name));
            self.site.stream.refusal(name, reason, "make the cast before the loops")
        })
    }

    fn size(&mut self, expr: &Expr, measured: &Type) -> Result<ExprKind, Refusal> {
        self.context.assumptions.rely_on_type(measured)?;
        if let ExprKind::SizeOf(_, Some(operand)) = &expr.kind
            && let Some(id) = self.site.program.variable_of(operand)
            && !self.site.is_inner(self.site.program.entity(id).scope.start)
            && self.site.is_nameable(id)
        {
            self.context.assumptions.rely_on_declaration(id)?;
        }
        let text = self.site.text(expr.extent).filter(|_| self.site.is_portable(expr.extent));
        if text.is_none() {
            self.context.unspellable.insert(expr.extent.start);
        }
        let is_fixed = measured.lengths().all(|length| self.site.is_repeatable(length));
        let size = match (self.size_formula(expr, measured), text) {
            (Some(formula), _) => Some(formula),
            (None, Some(text)) if is_fixed => Some(ExprKind::Constant(format!("({text})").into())),
            (None, None) if self.site.can_declare(measured) => {
                let name = self.site.program.layout(measured).and_then(|it| it.name.as_ref());
                name.map(|name| ExprKind::Constant(format!("(sizeof({name}))").into()))
            }
            _ => None,
        };
        // Only an operand of variable length is evaluated.
        let is_evaluated =
            measured.levels().any(|level| matches!(level.kind, TypeKind::Array(_, Some(_))));
        size.filter(|_| !(is_evaluated && has_effect(self.site.program, expr))).ok_or_else(|| {
            let reason = format!("`{}` may change inside the loops", self.site.quote(expr.extent));
            self.site.stream.refusal(
                expr.extent,
                reason,
                "compute it in a variable before the loops",
            )
        })
    }

    /// The size of an array as a product with its lengths, so that these stay symbolic.
    fn size_formula(&mut self, expr: &Expr, measured: &Type) -> Option<ExprKind> {
        let size_type = expr.ty.specifier()?;
        let TypeKind::Array(element, length) = &measured.kind else {
            let value = self.site.evaluator().size_of(measured)?;
            let name = Type::plain(self.ty(measured).kind).specifier();
            let text = format!("sizeof({})", name.as_deref().unwrap_or("void *"));
            if name.is_none() {
                self.context.assumptions.require_value(&text, value);
            }
            return Some(ExprKind::Integer(value, text.into()));
        };
        let length = length.as_ref().filter(|length| self.site.is_repeatable(length))?;
        let count =
            Expr { span: expr.span, ..self.repeated(length)?.cast(&size_type, expr.ty.clone()) };
        let each = Expr::at(self.size_formula(expr, element)?, expr.ty.clone(), expr.span);
        Some(ExprKind::Binary(
            BinaryOp::Mul,
            self.numbered(count).into(),
            self.numbered(each).into(),
        ))
    }
}
