//! The whole translation unit with names resolved and expressions typed. Unlike a region's
//! trees, it also holds what polyloom cannot model, since that code may still use a variable.

mod ty;

pub use ty::{Layout, Member, Qualifiers, Ty, TyKind};

use super::preprocess::{Extent, Stream};
use crate::diag::Refusal;
use crate::ir::region::Storage;
use crate::ir::tree::{BinaryOp, UnaryOp};
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Debug, Default)]
pub struct Program {
    /// In the order of their first declarations.
    pub entities: Vec<Entity>,
    pub layouts: Vec<Layout>,
    pub functions: Vec<Function>,
    /// The user's declarations and functions that were not parsed.
    pub unparsed: Vec<Unparsed>,
    pub by_name: HashMap<Rc<str>, Vec<EntityId>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntityId(pub usize);

/// What an identifier stands for.
#[derive(Debug)]
pub struct Entity {
    pub name: Rc<str>,
    pub kind: EntityKind,
    pub ty: Ty,
    /// From its name to the end of its block.
    pub scope: Extent,
    pub specifiers: Extent,
    pub declarator: Extent,
    /// The specifiers and the declarator of each of its declarations, with all their attributes.
    pub declarations: Vec<[Extent; 2]>,
    pub initializer: Option<Rc<Term>>,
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
    pub entity: EntityId,
    /// Those that have names.
    pub parameters: Vec<EntityId>,
    /// The array lengths in their declarations, which are evaluated on entry.
    pub lengths: Vec<Rc<Term>>,
    pub body: Statement,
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

/// An expression.
#[derive(Debug)]
pub struct Term {
    pub kind: TermKind,
    pub ty: Ty,
    /// Without the parentheses around it.
    pub extent: Extent,
}

#[derive(Debug)]
pub enum TermKind {
    Integer(i128),
    /// A floating or imaginary literal.
    Real,
    Name(EntityId),
    /// A name with no declaration, such as a builtin's.
    Undeclared(Rc<str>),
    Index(Box<Term>, Box<Term>),
    Member {
        base: Box<Term>,
        member: Box<Member>,
        arrow: bool,
    },
    Unary(UnaryOp, Box<Term>),
    Binary(BinaryOp, Box<Term>, Box<Term>),
    Assign(Option<BinaryOp>, Box<Term>, Box<Term>),
    Step {
        target: Box<Term>,
        up: bool,
        prefix: bool,
    },
    Conditional(Box<Term>, Box<Term>, Box<Term>),
    /// With the type name.
    Cast(Extent, Box<Term>),
    Call(Box<Term>, Vec<Term>),
    SizeOf(Box<Ty>, Option<Box<Term>>),
    /// An initializer in braces, without designators.
    List(Vec<Term>),
    /// The statements of `({ … })`.
    Statements(Box<Statement>),
    /// Anything else: what it is, and the operands that it may do anything with.
    Other(&'static str, Vec<Term>),
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub extent: Extent,
}

#[derive(Debug)]
pub enum StatementKind {
    Term(Term),
    /// What it declares, and whether that includes a struct, union or enumeration.
    Declaration(Vec<EntityId>, bool),
    Block(Vec<Statement>),
    If(Term, Box<Statement>, Option<Box<Statement>>),
    /// Also `while`.
    For {
        init: Option<Box<Statement>>,
        condition: Option<Box<Term>>,
        step: Option<Box<Term>>,
        body: Box<Statement>,
    },
    DoWhile(Box<Statement>, Term),
    Switch(Term, Box<Statement>),
    /// A `case` label, or without a value `default`.
    Case(Option<Term>, Box<Statement>),
    Labeled(Rc<str>, Box<Statement>),
    Goto(Rc<str>),
    Break,
    Continue,
    Return(Option<Term>),
}

impl Program {
    pub fn entity(&self, id: EntityId) -> &Entity {
        &self.entities[id.0]
    }

    /// Whether the entity's name means that entity at every token of `extent`.
    pub fn is_visible(&self, id: EntityId, extent: Extent) -> bool {
        let entity = self.entity(id);
        let namesakes = &self.by_name[&entity.name];
        let later = namesakes[namesakes.partition_point(|&other| other <= id)..].iter();
        let scopes = later.map(|&other| self.entity(other).scope);
        let mut begun = scopes.take_while(|scope| scope.start < extent.end);
        entity.scope.contains(extent) && begun.all(|scope| scope.end <= extent.start)
    }

    /// What a name means at a token.
    pub fn find(&self, name: &str, at: usize) -> Option<EntityId> {
        let namesakes = self.by_name.get(name)?;
        let begun = namesakes.partition_point(|&id| self.entity(id).scope.start <= at);
        namesakes[..begun].iter().copied().rfind(|&id| self.entity(id).scope.holds(at))
    }

    /// What the words among some tokens name. A member's name may pass for something else's.
    pub fn named(&self, stream: &Stream, extent: Extent) -> impl Iterator<Item = EntityId> {
        (extent.start..extent.end).filter_map(|at| self.meaning(stream, at))
    }

    /// What the word at a token names, as a tag or as an ordinary identifier.
    pub fn meaning(&self, stream: &Stream, at: usize) -> Option<EntityId> {
        let word = &stream.tokens[at].text;
        match &*stream.tokens[at.saturating_sub(1)].text {
            kind @ ("struct" | "union" | "enum") => self.find(&format!("{kind} {word}"), at),
            _ => self.find(word, at),
        }
    }

    /// The definition of the function that a term names.
    pub fn function_of(&self, callee: &Term) -> Option<usize> {
        let TermKind::Name(id) = callee.kind else { return None };
        match self.entity(id).kind {
            EntityKind::Function(definition) => definition,
            _ => None,
        }
    }

    /// The variable that a term names.
    pub fn variable_of(&self, term: &Term) -> Option<EntityId> {
        match term.kind {
            TermKind::Name(id) if self.entity(id).storage().is_some() => Some(id),
            _ => None,
        }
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
        matches!(self.storage(), Some(Storage::Parameter | Storage::Local | Storage::Register))
    }
}

impl Term {
    pub fn operands(&self) -> Vec<&Term> {
        match &self.kind {
            TermKind::Integer(_)
            | TermKind::Real
            | TermKind::Name(_)
            | TermKind::Undeclared(_)
            | TermKind::Statements(_) => Vec::new(),
            TermKind::Member { base: only, .. }
            | TermKind::Unary(_, only)
            | TermKind::Step { target: only, .. } => vec![only],
            TermKind::Cast(_, only) => self.ty.lengths().chain([&**only]).collect(),
            TermKind::SizeOf(_, Some(only)) => vec![only],
            TermKind::SizeOf(ty, None) => ty.lengths().collect(),
            TermKind::Index(left, right)
            | TermKind::Binary(_, left, right)
            | TermKind::Assign(_, left, right) => vec![left, right],
            TermKind::Conditional(test, yes, no) => vec![test, yes, no],
            TermKind::Call(callee, arguments) => [&**callee].into_iter().chain(arguments).collect(),
            TermKind::List(terms) | TermKind::Other(_, terms) => terms.iter().collect(),
        }
    }

    /// Whether the term, or one below it, passes the test.
    pub fn any<'a>(&'a self, test: &mut impl FnMut(&'a Term) -> bool) -> bool {
        test(self) || self.operands().into_iter().any(|operand| operand.any(test))
    }

    /// Calls `visit` on the term and on every term below it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Term)) {
        visit(self);
        self.operands().into_iter().for_each(|operand| operand.walk(visit));
    }

    /// Whether this node is a literal or an operator that neither reads nor writes memory.
    pub fn is_computation(&self) -> bool {
        match self.kind {
            TermKind::Unary(op, _) => !matches!(op, UnaryOp::Deref | UnaryOp::Address),
            TermKind::Integer(_)
            | TermKind::Real
            | TermKind::Binary(..)
            | TermKind::Conditional(..)
            | TermKind::Cast(..)
            | TermKind::SizeOf(..) => true,
            _ => false,
        }
    }

    /// Whether it reads only variables, and changes nothing.
    pub fn is_formula(&self) -> bool {
        !self.any(&mut |part| !part.is_computation() && !matches!(part.kind, TermKind::Name(_)))
    }

    /// Whether it may change something.
    pub fn has_effect(&self) -> bool {
        use TermKind::{Assign, Call, Other, Statements, Step};
        self.any(&mut |part| {
            matches!(part.kind, Assign(..) | Step { .. } | Call(..) | Statements(_) | Other(..))
                || part.ty.qualifiers.is_volatile
        })
    }

    pub fn without_casts(&self) -> &Term {
        match &self.kind {
            TermKind::Cast(_, operand) => operand.without_casts(),
            _ => self,
        }
    }

    /// The `p` of `!p`, `p == NULL` or `NULL == p`.
    pub fn null_tested(&self) -> Option<&Term> {
        match &self.kind {
            TermKind::Unary(UnaryOp::Not, pointer) => Some(pointer),
            TermKind::Binary(BinaryOp::Eq, pointer, null) if null.is_zero() => Some(pointer),
            TermKind::Binary(BinaryOp::Eq, null, pointer) if null.is_zero() => Some(pointer),
            _ => None,
        }
    }

    /// Whether it is `0` or `NULL`.
    pub fn is_zero(&self) -> bool {
        matches!(self.without_casts().kind, TermKind::Integer(0))
    }
}

impl Statement {
    /// The statements directly inside it, in the order of the text.
    pub fn children(&self) -> Vec<&Statement> {
        match &self.kind {
            StatementKind::Block(body) => body.iter().collect(),
            StatementKind::If(_, yes, no) => [&**yes].into_iter().chain(no.as_deref()).collect(),
            StatementKind::For { init, body, .. } => {
                init.as_deref().into_iter().chain([&**body]).collect()
            }
            StatementKind::DoWhile(body, _)
            | StatementKind::Switch(_, body)
            | StatementKind::Case(_, body)
            | StatementKind::Labeled(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// Its own expressions, but for those of a declaration.
    pub fn terms(&self) -> Vec<&Term> {
        match &self.kind {
            StatementKind::Term(term)
            | StatementKind::If(term, ..)
            | StatementKind::DoWhile(_, term)
            | StatementKind::Switch(term, _)
            | StatementKind::Return(Some(term)) => vec![term],
            StatementKind::For { condition, step, .. } => {
                condition.iter().chain(step).map(|term| &**term).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether the statement, or one inside it, passes the test.
    pub fn any<'a>(&'a self, test: &mut impl FnMut(&'a Statement) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// Calls `visit` on the statement and on every statement inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Statement)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }

    /// `do … while (0)` is none.
    pub fn is_loop(&self) -> bool {
        match &self.kind {
            StatementKind::For { .. } => true,
            StatementKind::DoWhile(_, test) => !test.is_zero(),
            _ => false,
        }
    }

    pub fn has_loop(&self) -> bool {
        self.any(&mut Statement::is_loop)
    }

    /// The value of the block of a statement expression.
    pub fn result(&self) -> Option<&Term> {
        match &self.children().pop()?.kind {
            StatementKind::Term(last) => Some(last),
            _ => None,
        }
    }

    pub fn declared(&self) -> &[EntityId] {
        match &self.kind {
            StatementKind::Declaration(entities, _) => entities,
            _ => &[],
        }
    }
}
