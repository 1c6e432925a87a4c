//! A whole translation unit, with names resolved and expressions typed.
//!
//! Its trees also hold what polyloom cannot model, since that code may still use a variable. A
//! `SymbolId` in them indexes `entities`, and places are told by tokens.

use super::effects::Summary;
use super::region::{Storage, SymbolId};
use super::tree::{Callee, Expr, ExprKind, Extent, Stmt, StmtKind};
use super::types::{Type, TypeKind};
use crate::diag::Refusal;
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Debug, Default)]
pub struct Program {
    /// In the order of their first declarations.
    pub entities: Vec<Entity>,
    pub layouts: Vec<Layout>,
    pub functions: Vec<Function>,
    /// One per function. Absent where a call may do anything.
    pub summaries: Vec<Option<Summary>>,
    /// The user's declarations and functions that were not parsed.
    pub unparsed: Vec<Unparsed>,
    pub by_name: HashMap<Rc<str>, Vec<SymbolId>>,
    pub selections: Vec<Selection>,
}

/// A `_Generic`, of which the trees hold only the expression that it selects.
#[derive(Debug)]
pub struct Selection {
    pub extent: Extent,
    /// That expression, with its parentheses.
    pub selected: Extent,
    /// All that decided it.
    pub types: Vec<Type>,
}

/// What an identifier stands for.
#[derive(Debug)]
pub struct Entity {
    pub name: Rc<str>,
    pub kind: EntityKind,
    pub ty: Type,
    /// From its name to the end of its block.
    pub scope: Extent,
    pub specifiers: Extent,
    pub declarator: Extent,
    /// The specifiers and the declarator of each of its declarations, with all their attributes.
    pub declarations: Vec<[Extent; 2]>,
    pub initializer: Option<Rc<Expr>>,
    /// A system header declares it first.
    pub is_system: bool,
    /// Internal or external.
    pub has_linkage: bool,
    /// Code that we do not see may reach the variable: it has external linkage, a second name, or
    /// an attribute such as `cleanup`.
    pub is_exposed: bool,
    pub binding: Binding,
    /// The assembler's name for it, if an alias or a label may give that to another entity too.
    pub symbol: Option<Rc<str>>,
    /// Another declaration repeats its type, or takes it with `typeof`.
    pub is_redeclared: bool,
}

/// Whether a name means the definition that we see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Fixed,
    /// It does in this build, but need not if the output is built for a shared library.
    Exported,
    Replaceable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntityKind {
    Variable(Storage),
    Typedef,
    /// The definition of a struct, union or enumeration, named as in `struct cell`.
    Tag,
    Enumerator(Option<i128>),
    /// With the index of its definition.
    Function(Option<usize>),
}

#[derive(Debug)]
pub struct Function {
    pub entity: SymbolId,
    /// Those that have names.
    pub parameters: Vec<SymbolId>,
    /// The array lengths in their declarations, which are evaluated on entry.
    pub lengths: Vec<Rc<Expr>>,
    pub body: Stmt,
    pub extent: Extent,
    /// It has a jump that its statements do not show, as out of a statement expression.
    pub has_hidden_jumps: bool,
    /// It is an `inline` definition that gives the linker no function.
    pub is_only_inline: bool,
}

#[derive(Debug)]
pub struct Unparsed {
    pub extent: Extent,
    /// Absent for what the main file does not need.
    pub refusal: Option<Refusal>,
}

/// A struct or union.
#[derive(Debug)]
pub struct Layout {
    pub name: Option<String>,
    pub is_union: bool,
    pub members: Vec<Member>,
    /// Whether some member is not listed, or is listed with those of the struct around it.
    pub has_anonymous: bool,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: Rc<str>,
    pub ty: Type,
    pub is_bit_field: bool,
    pub declaration: Extent,
}

impl Program {
    pub fn entity(&self, id: SymbolId) -> &Entity {
        &self.entities[id.0]
    }

    /// Whether the entity's name means that entity at every token of `extent`.
    pub fn is_visible(&self, id: SymbolId, extent: Extent) -> bool {
        let entity = self.entity(id);
        let namesakes = &self.by_name[&entity.name];
        let later = namesakes[namesakes.partition_point(|&other| other <= id)..].iter();
        let scopes = later.map(|&other| self.entity(other).scope);
        let mut begun = scopes.take_while(|scope| scope.start < extent.end);
        entity.scope.contains(extent) && begun.all(|scope| scope.end <= extent.start)
    }

    /// What a name means at a token.
    pub fn find(&self, name: &str, at: usize) -> Option<SymbolId> {
        let namesakes = self.by_name.get(name)?;
        let begun = namesakes.partition_point(|&id| self.entity(id).scope.start <= at);
        namesakes[..begun].iter().copied().rfind(|&id| self.entity(id).scope.holds(at))
    }

    /// The variable that a term names.
    pub fn variable_of(&self, term: &Expr) -> Option<SymbolId> {
        match term.kind {
            ExprKind::Variable(id) if self.entity(id).storage().is_some() => Some(id),
            _ => None,
        }
    }

    /// The definition of the function that is called.
    pub fn function_of(&self, callee: &Callee) -> Option<usize> {
        let Callee::Written(name) = callee else { return None };
        match self.entity(name.variable()?).kind {
            EntityKind::Function(definition) => definition,
            _ => None,
        }
    }

    /// The function that a statement does nothing but call, and the arguments.
    pub fn call_in<'s>(&self, statement: &'s Stmt) -> Option<(usize, &'s [Expr])> {
        let StmtKind::Expr(call) = &statement.kind else { return None };
        let ExprKind::Call(callee, arguments) = &call.without_casts().kind else { return None };
        Some((self.function_of(callee)?, arguments))
    }

    /// The name of the library function or builtin that is called, without `__builtin_`.
    pub fn library_name<'a>(&'a self, callee: &'a Callee) -> Option<&'a str> {
        let Callee::Written(name) = callee else { return None };
        self.library_function(name)
    }

    /// Likewise for a name. A function that the user declares, and no system header does, may be
    /// the user's own.
    pub fn library_function<'a>(&'a self, name: &'a Expr) -> Option<&'a str> {
        if let ExprKind::Undeclared(name) = &name.kind {
            return name.strip_prefix("__builtin_");
        }
        let entity = self.entity(name.variable()?);
        let is_kept = entity.kind == EntityKind::Function(None) && entity.binding == Binding::Fixed;
        (entity.is_system && is_kept).then_some(&*entity.name)
    }

    pub fn layout(&self, ty: &Type) -> Option<&Layout> {
        let TypeKind::Record(id) = ty.kind else { return None };
        Some(&self.layouts[id.0])
    }

    /// The member of a struct or union of this type, or of the one that it points to.
    pub fn member(&self, ty: &Type, name: &str) -> Option<&Member> {
        self.layout(ty.target().unwrap_or(ty))?.members.iter().find(|member| &*member.name == name)
    }
}

impl Function {
    /// What its last statement returns.
    pub fn result(&self) -> Option<&Expr> {
        match &self.body.children().last()?.kind {
            StmtKind::Return(value) => value.as_ref(),
            _ => None,
        }
    }

    /// Its statements, without a last `return`.
    pub fn statements(&self) -> Vec<&Stmt> {
        let mut body = self.body.children();
        body.pop_if(|last| matches!(last.kind, StmtKind::Return(_)));
        body
    }
}

impl Entity {
    pub fn storage(&self) -> Option<Storage> {
        match self.kind {
            EntityKind::Variable(storage) => Some(storage),
            _ => None,
        }
    }

    pub fn is_automatic(&self) -> bool {
        self.storage().is_some_and(Storage::is_automatic)
    }
}
