//! Tokens to a `Program`. lang-c parses one top-level item at a time, so that one it cannot read
//! costs no other. Its types stay inside this module.

mod declarations;
mod expressions;
mod generic;
mod items;
mod omissions;
mod specifiers;
mod statements;
mod text;

pub use items::{Item, split as items};

use super::constant::Evaluator;
use super::preprocess::{Extent, FileKind, Stream};
use super::target::Target;
use crate::diag::Refusal;
use crate::ir::program::{Binding, Entity, EntityKind, Program, Unparsed};
use crate::ir::region::SymbolId;
use crate::ir::tree::Expr;
use crate::ir::types::{Type, TypeKind};
use lang_c::ast::ExternalDeclaration;
use lang_c::span::Span;
use std::collections::HashMap;
use std::rc::Rc;
use text::Text;

pub fn parse(stream: &Stream, target: &Target) -> Program {
    let mut parser = Parser {
        stream,
        target,
        program: Program::default(),
        scopes: vec![Scope { end: stream.tokens.len(), ..Scope::default() }],
        text: Text::default(),
        has_hidden_jumps: false,
        lengths: Vec::new(),
    };
    let items = items::split(stream);
    for (item, is_needed) in items.iter().zip(items::needed(&items, stream)) {
        let outcome = if is_needed { parser.item(item).map_err(Some) } else { Err(None) };
        let Err(refusal) = outcome else { continue };
        if refusal.is_some() {
            parser.declare_unknown(item);
        }
        if item.place != FileKind::System {
            parser.program.unparsed.push(Unparsed { extent: item.extent, refusal });
        }
    }
    parser.program
}

struct Parser<'a> {
    stream: &'a Stream,
    target: &'a Target,
    program: Program,
    /// The file's first.
    scopes: Vec<Scope>,
    text: Text,
    has_hidden_jumps: bool,
    /// Those in the parameters of the function at hand.
    lengths: Vec<Rc<Expr>>,
}

#[derive(Default)]
struct Scope {
    names: HashMap<Rc<str>, SymbolId>,
    tags: HashMap<Rc<str>, Type>,
    /// The token after it.
    end: usize,
}

impl Parser<'_> {
    fn item(&mut self, item: &Item) -> Result<(), Refusal> {
        item.check_limits(self.stream)?;
        item.check_attributes(self.stream)?;
        let is_typedef = |name: &str| {
            self.find(name).is_some_and(|id| self.program.entity(id).kind == EntityKind::Typedef)
        };
        let parsed = Text::parse(item, self.stream, self.target, is_typedef);
        let (text, declaration) = parsed.map_err(|at| {
            let token = &self.stream.tokens[at];
            Refusal::new(
                token.span,
                format!("the syntax at `{}` is not one that polyloom reads", token.text),
                "write it in standard C, or move the loops to a function of their own",
            )
        })?;
        self.has_hidden_jumps = text.has_computed_goto;
        self.text = text;
        match declaration {
            Some(ExternalDeclaration::Declaration(declaration)) => {
                self.declaration(&declaration);
            }
            Some(ExternalDeclaration::FunctionDefinition(function)) => {
                self.function(&function.node, item.extent);
            }
            Some(ExternalDeclaration::StaticAssert(_)) | None => {}
        }
        Ok(())
    }

    /// Keeps the names of an item that was not parsed from being misread.
    fn declare_unknown(&mut self, item: &Item) {
        let is_definition = item.body.is_some() && item.place != FileKind::System;
        for at in item.declared(self.stream) {
            let name = &self.stream.tokens[at].text;
            match self.find(name) {
                None if item.is_typedef(self.stream) => {
                    self.add(self.entity(at, EntityKind::Typedef, TypeKind::Other.into()));
                }
                // The user defines it, so it is no longer the library's function.
                Some(id)
                    if is_definition
                        && self.program.entity(id).kind == EntityKind::Function(None) =>
                {
                    self.scopes[0].names.remove(name);
                }
                _ => {}
            }
        }
    }

    fn find(&self, name: &str) -> Option<SymbolId> {
        self.scopes.iter().rev().find_map(|scope| scope.names.get(name).copied())
    }

    fn scope(&mut self) -> &mut Scope {
        let innermost = self.scopes.len() - 1;
        &mut self.scopes[innermost]
    }

    /// Runs `parse` in a new scope that ends before the token `end`.
    fn scoped<T>(&mut self, end: usize, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(Scope { end, ..Scope::default() });
        let parsed = parse(self);
        self.scopes.pop();
        parsed
    }

    /// An entity of the current scope, named by the token `at`.
    fn entity(&self, at: usize, kind: EntityKind, ty: Type) -> Entity {
        let name = Extent { start: at, end: at + 1 };
        Entity {
            name: self.stream.tokens[at].text.clone(),
            kind,
            ty,
            scope: Extent { start: at, end: self.scopes[self.scopes.len() - 1].end },
            specifiers: name,
            declarator: name,
            declarations: Vec::new(),
            initializer: None,
            is_system: self.stream.origins[at].place == FileKind::System,
            has_linkage: false,
            is_exposed: false,
            binding: Binding::Fixed,
            symbol: None,
            is_redeclared: false,
        }
    }

    fn add(&mut self, entity: Entity) -> SymbolId {
        let id = SymbolId(self.program.entities.len());
        self.scope().names.insert(entity.name.clone(), id);
        self.program.by_name.entry(entity.name.clone()).or_default().push(id);
        self.program.entities.push(entity);
        id
    }

    /// The text of the first token of `span`.
    fn word(&self, span: Span) -> Rc<str> {
        self.stream.tokens[self.text.token_at(span.start)].text.clone()
    }

    fn evaluator(&self) -> Evaluator<'_> {
        Evaluator { program: &self.program, target: self.target }
    }
}
