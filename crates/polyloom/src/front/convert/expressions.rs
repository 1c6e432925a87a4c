//! Terms to expression trees.

use super::Converter;
use crate::diag::Refusal;
use crate::front::preprocess::lex::join;
use crate::front::preprocess::macros::Home;
use crate::front::preprocess::{Expansion, Extent};
use crate::front::syntax::{EntityId, EntityKind, Term, TermKind, Ty, TyKind};
use crate::ir::tree::{BinaryOp, Expr, ExprKind};
use crate::ir::types::Type;
use std::rc::Rc;

const MAX_EXPRESSION_DEPTH: usize = 2000;

/// Each gives the name of the function that it stands in.
const FUNCTION_NAMES: [&str; 4] =
    ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", "__builtin_FUNCTION"];

pub(super) const MOVE_OUT: &str = "move it out of the loops";

impl Converter<'_> {
    pub(super) fn expr(&mut self, term: &Term) -> Result<Expr, Refusal> {
        if self.expression_depth == MAX_EXPRESSION_DEPTH {
            let reason = format!("an expression nests more than {MAX_EXPRESSION_DEPTH} deep");
            return Err(self.refusal(term.extent, reason, "split it into several statements"));
        }
        if let TermKind::Name(id) = term.kind {
            if let Some(argument) = self.argument(id, term) {
                return Ok(argument);
            } else if self.exchanges.variables.contains(&id) {
                return self.holder(id, term);
            }
        }
        if self.opens && self.expression_depth == 0 {
            self.inlining.is_calm = super::accessors::is_calm(term);
        }
        self.expression_depth += 1;
        let kind = self.constant_macro(term).map_or_else(|| self.kind(term), Ok);
        self.expression_depth -= 1;
        let kind = kind?;
        self.check_type(term)?;
        let is_spelled = self.spells && self.callers.is_empty();
        let spelling = is_spelled.then(|| self.spelling(term.extent)).flatten();
        Ok(Expr { spelling, ..self.node(kind, &term.ty, term.extent) })
    }

    fn boxed(&mut self, term: &Term) -> Result<Box<Expr>, Refusal> {
        self.expr(term).map(Box::new)
    }

    fn check_type(&self, term: &Term) -> Result<(), Refusal> {
        let (what, help) = match term.ty.kind {
            _ if term.ty.qualifiers.is_volatile => (
                "is volatile or atomic, so its accesses must stay in order",
                "copy it to an ordinary variable before the loops",
            ),
            TyKind::Other | TyKind::Function(_) => (
                "has a type that polyloom does not compute with",
                "use C's standard integer, floating or complex types",
            ),
            _ => return Ok(()),
        };
        Err(self.refusal(term.extent, format!("`{}` {what}", self.quote(term.extent)), help))
    }

    /// The tokens as a message shows them.
    pub(super) fn quote(&self, extent: Extent) -> String {
        let shown = Extent { start: extent.start, end: extent.end.min(extent.start + 24) };
        let more = if shown == extent { "" } else { " …" };
        self.plain_text(shown).to_string() + more
    }

    fn plain_text(&self, extent: Extent) -> Rc<str> {
        self.text(extent).unwrap_or_else(|| join(self.stream.slice(extent)).into())
    }

    fn kind(&mut self, term: &Term) -> Result<ExprKind, Refusal> {
        let first = &self.stream.tokens[term.extent.start].text;
        Ok(match &term.kind {
            // The length that an initializer implies has no token.
            TermKind::Integer(value) if term.extent.len() == 0 => {
                ExprKind::Integer(*value, value.to_string().into())
            }
            TermKind::Integer(value) => ExprKind::Integer(*value, first.clone()),
            TermKind::Real => ExprKind::Constant(first.clone()),
            TermKind::Name(id) => self.name(*id, term)?,
            TermKind::Index(base, index) => ExprKind::Index(self.boxed(base)?, self.boxed(index)?),
            TermKind::Member { base, member, arrow } => {
                self.check_name(&member.name, term.extent)?;
                if member.declaration.start >= self.site.extent().end {
                    let reason =
                        format!("the member `{}` is declared after the loops", member.name);
                    return Err(self.refusal(term.extent, reason, "define its type before them"));
                }
                self.rely_on_member(base, member)?;
                let field = member.name.clone();
                ExprKind::Member { base: self.boxed(base)?, field, arrow: *arrow }
            }
            TermKind::Unary(op, operand) => ExprKind::Unary(*op, self.boxed(operand)?),
            TermKind::Binary(op, left, right) => {
                ExprKind::Binary(*op, self.boxed(left)?, self.boxed(right)?)
            }
            TermKind::Assign(op, target, value) => {
                ExprKind::Assign(*op, self.boxed(target)?, self.boxed(value)?)
            }
            TermKind::Step { target, up, prefix } => {
                ExprKind::Step { target: self.boxed(target)?, up: *up, prefix: *prefix }
            }
            TermKind::Conditional(test, yes, no) => {
                ExprKind::Conditional(self.boxed(test)?, self.boxed(yes)?, self.boxed(no)?)
            }
            TermKind::Cast(name, operand) => {
                ExprKind::Cast(self.type_name(*name, &term.ty)?, self.boxed(operand)?)
            }
            TermKind::Call(callee, arguments) => self.call(term, callee, arguments)?,
            TermKind::SizeOf(measured, _) => self.size(term, measured)?,
            TermKind::Undeclared(name) => {
                let reason = format!("`{name}` has no declaration that polyloom can read");
                return Err(self.refusal(term.extent, reason, "declare it in standard C"));
            }
            TermKind::Statements(block) => self.statement_expression(term, block)?,
            TermKind::List(_) => {
                let reason = "an initializer has more braces than its type needs";
                return Err(self.refusal(term.extent, reason, "remove them"));
            }
            TermKind::Other(what, _) => {
                return Err(self.refusal(
                    term.extent,
                    format!("{what} cannot be modelled"),
                    MOVE_OUT,
                ));
            }
        })
    }

    /// An object-like macro that expands to exactly this constant, as one node.
    fn constant_macro(&mut self, term: &Term) -> Option<ExprKind> {
        let is_primary = |layer: &Extent| layer.len() == 1 || layer.len() > term.extent.len();
        let layers: Vec<Extent> = self.stream.layers(term.extent).filter(is_primary).collect();
        let calls = layers.iter().rev().flat_map(|&layer| self.calls_of(layer));
        let call = calls.into_iter().find(|call| self.is_one_value(call))?;
        let origins = &self.stream.origins[call.extent.start..call.extent.end];
        let varies = &mut |part: &Term| match part.kind {
            TermKind::Name(_) | TermKind::SizeOf(..) => true,
            _ => !part.is_computation(),
        };
        (!origins.iter().any(|origin| origin.is_positional) && !term.any(varies)).then_some(())?;
        let (name, overridable) = (call.definition.name.clone(), call.definition.is_overridable());
        let kind = match self.evaluator().value(term) {
            Some(value) => ExprKind::Macro { name, value, overridable },
            None if overridable && matches!(term.ty.kind, TyKind::Float(_)) => {
                ExprKind::Constant(name)
            }
            None => return None,
        };
        self.reliance.note_symbolic(call, &term.ty);
        Some(kind)
    }

    /// Whether a macro is better kept whole than looked into: it is meant to be set from outside,
    /// or it holds no other that may be.
    pub(super) fn is_one_value(&self, call: &Expansion) -> bool {
        let definition = &call.definition;
        let is_setting = definition.home == Home::CommandLine
            || (definition.is_overridable() && self.stream.tested.contains(&definition.name));
        let mut inside = self.nested(call).skip_while(|other| !std::ptr::eq(*other, call)).skip(1);
        definition.parameters.is_none()
            && (is_setting || !inside.any(|inner| inner.definition.is_overridable()))
    }

    fn name(&mut self, id: EntityId, term: &Term) -> Result<ExprKind, Refusal> {
        let entity = self.program.entity(id);
        match entity.kind {
            _ if self.aliases.contains(&id) => self.initial_value(id, term.extent),
            EntityKind::Variable(_) => Ok(ExprKind::Variable(self.symbol(id, term.extent)?)),
            EntityKind::Enumerator(Some(value))
                if self.is_nameable(id) && self.program.is_visible(id, self.site.extent()) =>
            {
                self.rely_on_value(&entity.name, value, entity.specifiers);
                Ok(ExprKind::Integer(value, entity.name.clone()))
            }
            EntityKind::Enumerator(Some(value)) => {
                self.rely_on(entity.specifiers)?;
                self.unspellable.insert(term.extent.start);
                Ok(ExprKind::Integer(value, format!("({value})").into()))
            }
            EntityKind::Enumerator(None) => {
                let reason = format!("polyloom cannot work out the value of `{}`", entity.name);
                Err(self.refusal(term.extent, reason, "copy it to a variable before the loops"))
            }
            EntityKind::Function(_) | EntityKind::Typedef | EntityKind::Tag => {
                let reason = format!("the function `{}` is used as a value", entity.name);
                Err(self.refusal(term.extent, reason, "call it directly"))
            }
        }
    }

    /// Whether every name among the tokens means the same throughout the region.
    pub(super) fn is_portable(&self, extent: Extent) -> bool {
        (extent.start..extent.end).all(|at| {
            let is_member = at > 0 && matches!(&*self.stream.tokens[at - 1].text, "." | "->");
            match self.program.meaning(self.stream, at).filter(|_| !is_member) {
                Some(id) => self.is_nameable(id) && self.program.is_visible(id, self.site.extent()),
                None if FUNCTION_NAMES.contains(&&*self.stream.tokens[at].text) => {
                    self.site.function.extent.holds(at)
                }
                None => true,
            }
        })
    }

    fn type_name(&mut self, name: Extent, ty: &Ty) -> Result<Rc<str>, Refusal> {
        self.rely_on_type(ty)?;
        let is_fixed = ty.lengths().all(|length| self.is_repeatable(length));
        if is_fixed && self.is_portable(name) && !self.stream.slice(name).iter().any(|t| t.is("{"))
        {
            return Ok(self.plain_text(name));
        }
        self.unspellable.insert(name.start);
        self.ty(ty).specifier().map(Rc::from).ok_or_else(|| {
            let reason = format!("the type `{}` changes inside the loops", self.quote(name));
            self.refusal(name, reason, "make the cast before the loops")
        })
    }

    fn size(&mut self, term: &Term, measured: &Ty) -> Result<ExprKind, Refusal> {
        self.rely_on_type(measured)?;
        if let TermKind::SizeOf(_, Some(operand)) = &term.kind
            && let Some(id) = self.program.variable_of(operand)
            && !self.is_inner(self.program.entity(id).scope.start)
            && self.is_nameable(id)
        {
            self.rely_on_declaration(id)?;
        }
        let text = self.text(term.extent).filter(|_| self.is_portable(term.extent));
        if text.is_none() {
            self.unspellable.insert(term.extent.start);
        }
        let is_fixed = measured.lengths().all(|length| self.is_repeatable(length));
        let size = match (self.size_formula(term, measured), text) {
            (Some(formula), _) => Some(formula),
            (None, Some(text)) if is_fixed => Some(ExprKind::Constant(format!("({text})").into())),
            _ => None,
        };
        // Only an operand of variable length is evaluated.
        let is_evaluated =
            measured.levels().any(|level| matches!(level.kind, TyKind::Array(_, Some(_))));
        size.filter(|_| !(is_evaluated && term.has_effect())).ok_or_else(|| {
            let reason = format!("`{}` may change inside the loops", self.quote(term.extent));
            self.refusal(term.extent, reason, "compute it in a variable before the loops")
        })
    }

    /// The size of an array as a product with its lengths, so that these stay symbolic.
    fn size_formula(&mut self, term: &Term, measured: &Ty) -> Option<ExprKind> {
        let size_type = term.ty.specifier()?;
        let TyKind::Array(element, length) = &measured.kind else {
            let value = self.evaluator().size_of(measured)?;
            let name = Type::plain(self.ty(measured).kind).specifier();
            let text = format!("sizeof({})", name.as_deref().unwrap_or("void *"));
            if name.is_none() {
                self.require_value(&text, value);
            }
            return Some(ExprKind::Integer(value, text.into()));
        };
        let length = length.as_ref().filter(|length| self.is_repeatable(length))?;
        let count = ExprKind::Cast(size_type.into(), Box::new(self.outer_term(length)?));
        let factors = [count, self.size_formula(term, element)?];
        let [count, each] = factors.map(|kind| Box::new(self.node(kind, &term.ty, term.extent)));
        Some(ExprKind::Binary(BinaryOp::Mul, count, each))
    }
}
