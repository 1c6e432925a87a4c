//! Declarators, declarations and function definitions.

use super::Parser;
use super::omissions::infers_type;
use super::specifiers::qualifiers;
use crate::front::preprocess::{Extent, tables};
use crate::ir::program::{Entity, EntityKind, Function};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use lang_c::ast::{
    ArraySize, Declaration, DeclarationSpecifier, Declarator, DeclaratorKind, DerivedDeclarator,
    Designator, FunctionDefinition, Identifier, Initializer, InitializerListItem,
    ParameterDeclaration, PointerQualifier, StorageClassSpecifier, TypeName,
};
use lang_c::span::Node;
use std::rc::Rc;

impl Parser<'_> {
    pub(super) fn type_name(&mut self, name: &Node<TypeName>) -> Type {
        let mut ty = self.named_type(&name.node.specifiers);
        if let Some(declarator) = &name.node.declarator {
            ty = self.declarator(ty, declarator).1;
        }
        self.unless_retyped(ty, &[self.text.decorated_extent(name.span)])
    }

    /// The token of the declared name, and its type.
    pub(super) fn declarator(
        &mut self,
        base: Type,
        node: &Node<Declarator>,
    ) -> (Option<usize>, Type) {
        let (pointers, suffixes) = split_derived(&node.node);
        let mut ty = base;
        for derived in pointers.iter().chain(suffixes.iter().rev()) {
            let inner = Rc::new(ty);
            ty = match &derived.node {
                DerivedDeclarator::Pointer(list) => {
                    let listed = list.iter().filter_map(|item| match &item.node {
                        PointerQualifier::TypeQualifier(qualifier) => Some(qualifier),
                        PointerQualifier::Extension(_) => None,
                    });
                    Type::from(TypeKind::Pointer(inner)).qualified(qualifiers(listed))
                }
                DerivedDeclarator::Array(array) => {
                    let length = match &array.node.size {
                        ArraySize::VariableExpression(length)
                        | ArraySize::StaticExpression(length) => Some(Rc::new(self.term(length))),
                        ArraySize::Unknown | ArraySize::VariableUnknown => None,
                    };
                    // Only a parameter has these, and passes them to the pointer that it becomes.
                    let qualifiers = qualifiers(&array.node.qualifiers);
                    Type::from(TypeKind::Array(inner, length)).with(qualifiers)
                }
                DerivedDeclarator::Function(_) | DerivedDeclarator::KRFunction(_) => {
                    TypeKind::Function(inner).into()
                }
                DerivedDeclarator::Block(_) => TypeKind::Other.into(),
            };
        }
        match &node.node.kind.node {
            DeclaratorKind::Abstract => (None, ty),
            DeclaratorKind::Identifier(name) => (Some(self.text.token_at(name.span.start)), ty),
            DeclaratorKind::Declarator(inner) => self.declarator(ty, inner),
        }
    }

    pub(super) fn declaration(&mut self, node: &Node<Declaration>) -> Stmt {
        let Declaration { specifiers, declarators } = &node.node;
        let before = (self.program.entities.len(), self.program.layouts.len());
        let base = self.declared_type(specifiers);
        let has_type = before != (self.program.entities.len(), self.program.layouts.len());
        let mut declared = Vec::new();
        for item in declarators {
            let Some(entity) = self.declared(specifiers, &base, &item.node.declarator) else {
                continue;
            };
            let id = self.declare(entity);
            if let Some(initializer) = &item.node.initializer {
                let mut term = self.initializer(initializer);
                let entity = self.program.entity(id);
                if let (Initializer::List(items), ExprKind::Other(_, terms)) =
                    (&initializer.node, &term.kind)
                    && entity.is_automatic()
                    && let Some(list) = self.fields(&entity.ty, items, terms, term.extent)
                {
                    term = list;
                }
                let length = self.implied_length(&term);
                let entity = &mut self.program.entities[id.0];
                if let TypeKind::Array(element, open @ None) = &mut entity.ty.kind {
                    *open = length.filter(|_| lists_each(&term, element));
                }
                let Extent { start, end } = entity.specifiers;
                if (start..end).any(|at| infers_type(self.stream, at, self.target)) {
                    entity.ty = term.ty.decayed().qualified(entity.ty.qualifiers());
                }
                entity.initializer = Some(Rc::new(term));
                self.fold_constant(id);
            }
            declared.push(id);
        }
        let extent = self.text.statement_extent(node.span);
        self.stmt(StmtKind::Declaration(declared, has_type), extent)
    }

    /// Makes a `constexpr int` at file scope a constant like an enumerator, unless its address may
    /// be taken. Then the lengths that name it are known.
    fn fold_constant(&mut self, id: SymbolId) {
        let (entity, tokens) = (self.program.entity(id), &self.stream.tokens);
        let is_constant = self.target.is_c23
            && self.scopes.len() == 1
            && self.stream.slice(entity.specifiers).iter().any(|word| word.is("constexpr"))
            && entity.ty.as_integer() == self.target.int().as_integer();
        let Some(value) = entity.initializer.clone().filter(|_| is_constant) else { return };
        let is_addressed = |at: usize| {
            tokens[at].text == entity.name
                && tokens[..at].iter().rfind(|it| !it.is("(")).is_some_and(|it| it.is("&"))
        };
        let number = self.evaluator().value(&value);
        if number.is_some() && !(value.extent.end..tokens.len()).any(is_addressed) {
            let entity = &mut self.program.entities[id.0];
            entity.kind = EntityKind::Enumerator(number);
            entity.specifiers = entity.specifiers.to(value.extent);
            (entity.initializer, entity.has_linkage, entity.is_exposed) = (None, false, false);
        }
    }

    /// What one declarator declares, not yet entered in its scope.
    fn declared(
        &mut self,
        specifiers: &[Node<DeclarationSpecifier>],
        base: &Type,
        declarator: &Node<Declarator>,
    ) -> Option<Entity> {
        let (at, ty) = self.declarator(base.clone(), declarator);
        let own = self.text.decorated_extent(declarator.span);
        let shared = specifiers.iter().map(|specifier| self.text.decorated_extent(specifier.span));
        let shared = shared.reduce(Extent::to).unwrap_or(own);
        let has = |class| has_class(specifiers, class);
        let (is_static, is_global) = (has(StorageClassSpecifier::Static), self.scopes.len() == 1);
        let is_external = !is_static && (is_global || has(StorageClassSpecifier::Extern));
        let kind = match ty.kind {
            _ if has(StorageClassSpecifier::Typedef) => EntityKind::Typedef,
            TypeKind::Function(_) => EntityKind::Function(None),
            _ if has(StorageClassSpecifier::ThreadLocal) => {
                EntityKind::Variable(Storage::ThreadLocal)
            }
            _ if is_static || is_external => EntityKind::Variable(Storage::Static),
            _ if has(StorageClassSpecifier::Register) => EntityKind::Variable(Storage::Register),
            _ => EntityKind::Variable(Storage::Local),
        };
        let entity = self.entity(at?, kind, self.unless_retyped(ty, &[shared, own]));
        let is_function = matches!(kind, EntityKind::Function(_));
        Some(Entity {
            specifiers: shared,
            declarator: own,
            declarations: vec![[shared, self.with_label(own)]],
            has_linkage: kind != EntityKind::Typedef && (is_external || is_global || is_function),
            is_exposed: is_external,
            ..entity
        })
    }

    /// A declarator with its `asm` label, and the attributes after that.
    fn with_label(&self, declarator: Extent) -> Extent {
        let mut end = declarator.end;
        while let [word, open, ..] = &self.stream.tokens[end..]
            && ["asm", "attribute"].contains(&word.text.trim_matches('_'))
            && open.is("(")
        {
            end = self.stream.after_group(end + 1);
        }
        Extent { end, ..declarator }
    }

    /// Enters an entity, or finds the one that it declares again.
    fn declare(&mut self, entity: Entity) -> SymbolId {
        let is_linked = entity.has_linkage || self.scopes.len() == 1;
        let known = self.scopes[0].names.get(&entity.name).copied().filter(|_| is_linked);
        if let (EntityKind::Typedef, TypeKind::Record(index)) = (entity.kind, &entity.ty.kind) {
            self.program.layouts[index.0].name.get_or_insert_with(|| entity.name.to_string());
        }
        let Some(id) = known else { return self.add(entity) };
        self.scope().names.insert(entity.name.clone(), id);
        let earlier = &mut self.program.entities[id.0];
        earlier.is_redeclared = true;
        earlier.declarations.extend(entity.declarations);
        if matches!(earlier.ty.kind, TypeKind::Array(_, None)) {
            (earlier.ty, earlier.declarator) = (entity.ty, entity.declarator);
        }
        id
    }

    /// The number of items in a list, as a term that stands at its brace.
    fn implied_length(&self, list: &Expr) -> Option<Rc<Expr>> {
        let ExprKind::List(items) = &list.kind else { return None };
        let extent = Extent { start: list.extent.start, end: list.extent.start };
        let kind = ExprKind::Integer(items.len() as i128, items.len().to_string().into());
        Some(Rc::new(self.node(kind, self.target.int(), extent)))
    }

    fn initializer(&mut self, node: &Node<Initializer>) -> Expr {
        match &node.node {
            Initializer::Expression(expression) => self.term(expression),
            Initializer::List(items) => {
                let terms = self.initializers(items);
                let extent = self.text.extent(node.span);
                let kind = match items.iter().all(|item| item.node.designation.is_empty()) {
                    _ if extent.len() >= tables::KEPT_TOKENS => {
                        ExprKind::Other("a long table", terms)
                    }
                    true => ExprKind::List(terms),
                    false => ExprKind::Other("an initializer with designators", terms),
                };
                self.node(kind, TypeKind::Other.into(), extent)
            }
        }
    }

    pub(super) fn initializers(&mut self, items: &[Node<InitializerListItem>]) -> Vec<Expr> {
        items.iter().map(|item| self.initializer(&item.node.initializer)).collect()
    }

    /// The initializer of a struct or union as a list in the order of its members, where each designator
    /// names one. Those that are left out get empty braces.
    pub(super) fn fields(
        &self,
        ty: &Type,
        items: &[Node<InitializerListItem>],
        terms: &[Expr],
        braces: Extent,
    ) -> Option<Expr> {
        let layout = self.program.layout(ty).filter(|it| !it.has_anonymous)?;
        (!layout.is_union || items.len() == 1).then_some(())?;
        (braces.len() < tables::KEPT_TOKENS).then_some(())?;
        let list = |items| self.node(ExprKind::List(items), TypeKind::Other.into(), braces);
        let acts = terms
            .iter()
            .any(|it| it.any(&mut |it| it.stores() || matches!(it.kind, ExprKind::Call(..))));
        let (mut placed, mut next) = (Vec::new(), 0);
        for (item, term) in items.iter().zip(terms) {
            let at = match &item.node.designation[..] {
                [] => next,
                [Node { node: Designator::Member(name), .. }] => {
                    let name = &self.stream.tokens[self.text.token_at(name.span.start)].text;
                    layout.members.iter().position(|it| it.name == *name)?
                }
                _ => return None,
            };
            // Without its own braces, an array or struct would take the next items too.
            let member = &layout.members.get(at)?.ty;
            let is_whole = matches!(term.kind, ExprKind::List(_))
                || !matches!(member.kind, TypeKind::Array(..) | TypeKind::Record(_))
                || member.is_same_as(&term.ty)
                || items.len() == 1 && at == 0;
            (is_whole && (at >= next || !acts)).then_some(())?;
            placed.resize(placed.len().max(at + 1), None);
            placed[at].replace(term.clone()).is_none().then_some(())?;
            next = at + 1;
        }
        Some(list(placed.into_iter().map(|it| it.unwrap_or_else(|| list(Vec::new()))).collect()))
    }

    pub(super) fn function(&mut self, definition: &FunctionDefinition, extent: Extent) {
        let FunctionDefinition { specifiers, declarator, declarations, statement } = definition;
        let base = self.declared_type(specifiers);
        let Some(declared) = self.declared(specifiers, &base, declarator) else { return };
        let entity = self.declare(declared);
        let (parameters, body) = self.scoped(extent.end, |parser| {
            let parameters = match parameters_of(&declarator.node) {
                Some(DerivedDeclarator::Function(function)) => {
                    let listed = function.node.parameters.iter().map(|listed| &listed.node);
                    let named = |it: &ParameterDeclaration| {
                        parser.parameter(&it.specifiers, it.declarator.as_ref()?)
                    };
                    listed.filter_map(named).collect()
                }
                Some(DerivedDeclarator::KRFunction(names)) => {
                    parser.old_parameters(names, declarations)
                }
                _ => Vec::new(),
            };
            (parameters, parser.statement(statement))
        });
        let index = self.program.functions.len();
        self.program.entities[entity.0].kind = EntityKind::Function(Some(index));
        let has_hidden_jumps = self.has_hidden_jumps;
        self.program.functions.push(Function {
            entity,
            parameters,
            lengths: std::mem::take(&mut self.lengths),
            body,
            extent,
            has_hidden_jumps,
            is_only_inline: false,
        });
    }

    /// Those of `f(a, n) double *a;`, in the order of the names. One with no declaration is an
    /// `int`.
    fn old_parameters(
        &mut self,
        names: &[Node<Identifier>],
        declarations: &[Node<Declaration>],
    ) -> Vec<SymbolId> {
        for Declaration { specifiers, declarators } in declarations.iter().map(|it| &it.node) {
            for item in declarators {
                self.parameter(specifiers, &item.node.declarator);
            }
        }
        let parameter = |name: &Node<Identifier>| {
            let (at, word) = (self.text.token_at(name.span.start), self.word(name.span));
            let implied =
                self.entity(at, EntityKind::Variable(Storage::Parameter), self.target.int());
            self.scope().names.get(&word).copied().unwrap_or_else(|| self.add(implied))
        };
        names.iter().map(parameter).collect()
    }

    fn parameter(
        &mut self,
        specifiers: &[Node<DeclarationSpecifier>],
        declarator: &Node<Declarator>,
    ) -> Option<SymbolId> {
        let base = self.declared_type(specifiers);
        let mut entity = self.declared(specifiers, &base, declarator)?;
        if entity.kind != EntityKind::Variable(Storage::Register) {
            entity.kind = EntityKind::Variable(Storage::Parameter);
        }
        let written = entity.ty.levels().take_while(|level| level.alias.is_none());
        self.lengths.extend(written.filter_map(|level| match &level.kind {
            TypeKind::Array(_, length) => length.clone(),
            _ => None,
        }));
        entity.has_linkage = false;
        entity.ty = match &entity.ty.kind {
            TypeKind::Array(element, _) => {
                Type { kind: TypeKind::Pointer(element.clone()), written: None, ..entity.ty }
            }
            TypeKind::Function(_) => TypeKind::Pointer(Rc::new(entity.ty.clone())).into(),
            _ => entity.ty,
        };
        Some(self.add(entity))
    }
}

fn has_class(specifiers: &[Node<DeclarationSpecifier>], class: StorageClassSpecifier) -> bool {
    specifiers.iter().any(|specifier| {
        matches!(&specifier.node, DeclarationSpecifier::StorageClass(own) if own.node == class)
    })
}

/// Whether each item of a list is one whole element.
fn lists_each(list: &Expr, element: &Type) -> bool {
    let is_scalar = element.is_arithmetic() || matches!(element.kind, TypeKind::Pointer(_));
    let is_whole = |item: &&Expr| match item.kind {
        ExprKind::List(_) => true,
        _ => is_scalar && item.ty.is_arithmetic(),
    };
    list.parts().iter().all(is_whole)
}

type Derived = [Node<DerivedDeclarator>];

/// The stars before the name, and the brackets and parameter lists after it.
fn split_derived(declarator: &Declarator) -> (&Derived, &Derived) {
    let is_star = |derived: &&Node<_>| matches!(derived.node, DerivedDeclarator::Pointer(_));
    declarator.derived.split_at(declarator.derived.iter().take_while(is_star).count())
}

/// The parameter list that is nearest to the name.
fn parameters_of(declarator: &Declarator) -> Option<&DerivedDeclarator> {
    match &declarator.kind.node {
        DeclaratorKind::Declarator(inner) if !inner.node.derived.is_empty() => {
            parameters_of(&inner.node)
        }
        _ => split_derived(declarator).1.first().map(|first| &first.node),
    }
}
