//! Declaration specifiers to types, with the structs and enumerations that they define.

use super::Parser;
use super::omissions::fixed_type_after;
use crate::front::preprocess::Extent;
use crate::front::preprocess::lex::Token;
use crate::ir::program::{Entity, EntityKind, Layout, Member};
use crate::ir::types::{Float, Integer, Qualifiers, Rank, RecordId, Type, TypeKind};
use lang_c::ast::{
    DeclarationSpecifier, EnumType, Identifier, SpecifierQualifier, StructDeclaration, StructField,
    StructKind, StructType, TypeOf, TypeQualifier, TypeSpecifier,
};
use lang_c::span::{Node, Span};

pub fn qualifiers<'a>(list: impl IntoIterator<Item = &'a Node<TypeQualifier>>) -> Qualifiers {
    let one = |node: &Node<TypeQualifier>| Qualifiers {
        is_const: node.node == TypeQualifier::Const,
        is_volatile: matches!(node.node, TypeQualifier::Volatile | TypeQualifier::Atomic),
        is_restrict: node.node == TypeQualifier::Restrict,
    };
    list.into_iter().map(one).fold(Qualifiers::default(), Qualifiers::with)
}

impl Parser<'_> {
    pub(super) fn declared_type(&mut self, list: &[Node<DeclarationSpecifier>]) -> Type {
        let (mut specifiers, mut listed) = (Vec::new(), Vec::new());
        for item in list {
            match &item.node {
                DeclarationSpecifier::TypeSpecifier(specifier) => specifiers.push(specifier),
                DeclarationSpecifier::TypeQualifier(qualifier) => listed.push(qualifier),
                _ => {}
            }
        }
        self.specified(&specifiers).qualified(qualifiers(listed))
    }

    pub(super) fn named_type(&mut self, list: &[Node<SpecifierQualifier>]) -> Type {
        let (mut specifiers, mut listed) = (Vec::new(), Vec::new());
        for item in list {
            match &item.node {
                SpecifierQualifier::TypeSpecifier(specifier) => specifiers.push(specifier),
                SpecifierQualifier::TypeQualifier(qualifier) => listed.push(qualifier),
                SpecifierQualifier::Extension(_) => {}
            }
        }
        self.specified(&specifiers).qualified(qualifiers(listed))
    }

    fn specified(&mut self, specifiers: &[&Node<TypeSpecifier>]) -> Type {
        let extents = specifiers.iter().map(|specifier| self.text.extent(specifier.span));
        let written = extents.reduce(Extent::to);
        match specifiers.first().map(|first| &first.node) {
            Some(TypeSpecifier::TypedefName(name)) => {
                let Some(id) = self.find(&self.word(name.span)) else {
                    return TypeKind::Other.into();
                };
                let ty = self.program.entity(id).ty.clone();
                let is_plain = ty.element().qualifiers() == Qualifiers::default();
                Type { written: if is_plain { written } else { ty.written }, alias: Some(id), ..ty }
            }
            Some(TypeSpecifier::Struct(record)) => self.record(record),
            Some(TypeSpecifier::Enum(enumeration)) => self.enumeration(enumeration),
            Some(TypeSpecifier::Atomic(name)) => {
                let is_volatile = Qualifiers { is_volatile: true, ..Qualifiers::default() };
                self.type_name(name).qualified(is_volatile)
            }
            Some(TypeSpecifier::TypeOf(operand)) => {
                let ty = self.type_of(&operand.node);
                match self.word(specifiers[0].span).contains("unqual") {
                    true if ty.is_array() => TypeKind::Other.into(),
                    true => ty.decayed(),
                    false => ty,
                }
            }
            _ => {
                let written = written.filter(|written| written.len() == specifiers.len());
                Type { written, ..self.keyword_type(specifiers).into() }
            }
        }
    }

    fn type_of(&mut self, operand: &TypeOf) -> Type {
        let term = match operand {
            TypeOf::Type(name) => return self.type_name(name),
            TypeOf::Expression(expression) => self.term(expression),
        };
        // Its declaration must stay as it is.
        term.each_part(&mut |part| {
            if let Some(id) = self.program.variable_of(part) {
                self.program.entities[id.0].is_redeclared = true;
            }
        });
        term.ty
    }

    /// The type in `enum tag : type {`.
    fn fixed_type(&mut self, whole: Extent) -> Option<Type> {
        let mut head = (whole.start..whole.end).take_while(|&at| !self.stream.tokens[at].is("{"));
        let extent = head.find_map(|at| fixed_type_after(self.stream, at))?;
        let words = self.stream.slice(extent);
        if let Some(id) = self.find(&words[0].text) {
            return Some(Type { alias: Some(id), ..self.program.entity(id).ty.decayed() });
        }
        let keyword = |word: &Token| {
            let specifier = match &*word.text {
                "bool" | "_Bool" => TypeSpecifier::Bool,
                "char" => TypeSpecifier::Char,
                "short" => TypeSpecifier::Short,
                "int" => TypeSpecifier::Int,
                "long" => TypeSpecifier::Long,
                "signed" => TypeSpecifier::Signed,
                "unsigned" => TypeSpecifier::Unsigned,
                _ => return None,
            };
            Some(Node::new(specifier, Span::none()))
        };
        let keywords: Option<Vec<_>> = words.iter().map(keyword).collect();
        let kind = keywords.map_or(TypeKind::Other, |it| self.keyword_type(&Vec::from_iter(&it)));
        Some(Type { written: Some(extent), ..kind.into() })
    }

    fn keyword_type(&self, specifiers: &[&Node<TypeSpecifier>]) -> TypeKind {
        let count = |wanted| specifiers.iter().filter(|other| other.node == wanted).count();
        let has = |wanted| count(wanted) > 0;
        let float = match has(TypeSpecifier::Double) {
            true if has(TypeSpecifier::Long) => Some(Float::Extended),
            true => Some(Float::Double),
            false => has(TypeSpecifier::Float).then_some(Float::Single),
        };
        let is_other = |other: &&Node<_>| matches!(other.node, TypeSpecifier::TS18661Float(_));
        let signed = !has(TypeSpecifier::Unsigned);
        let (rank, signed) = match (float, has(TypeSpecifier::Complex)) {
            _ if specifiers.iter().any(is_other) => return TypeKind::Other,
            (Some(float), false) => return TypeKind::Float(float),
            (Some(float), true) => return TypeKind::Complex(float),
            (None, true) => return TypeKind::Other,
            _ if has(TypeSpecifier::Void) => return TypeKind::Void,
            _ if has(TypeSpecifier::Bool) => (Rank::Bool, false),
            _ if has(TypeSpecifier::Char) => {
                (Rank::Char, signed && (has(TypeSpecifier::Signed) || self.target.char_is_signed))
            }
            _ if has(TypeSpecifier::Short) => (Rank::Short, signed),
            _ => {
                ([Rank::Int, Rank::Long, Rank::LongLong][count(TypeSpecifier::Long).min(2)], signed)
            }
        };
        TypeKind::Integer(self.target.integer(rank, signed))
    }

    fn find_tag(&self, tag: &str) -> Option<Type> {
        self.scopes.iter().rev().find_map(|scope| scope.tags.get(tag).cloned())
    }

    fn record(&mut self, record: &Node<StructType>) -> Type {
        let StructType { kind, identifier, declarations } = &record.node;
        let tag = identifier.as_ref().map(|identifier| self.word(identifier.span));
        let known = tag.as_ref().and_then(|tag| match declarations {
            Some(_) => self.scope().tags.get(tag).cloned(),
            None => self.find_tag(tag),
        });
        let ty = known.unwrap_or_else(|| {
            let name = tag.as_ref().map(|tag| format!("{} {tag}", self.word(kind.span)));
            let is_union = kind.node == StructKind::Union;
            let ty = Type::from(TypeKind::Record(RecordId(self.program.layouts.len())));
            self.program.layouts.push(Layout {
                name,
                is_union,
                members: Vec::new(),
                has_anonymous: false,
            });
            self.scope().tags.extend(tag.map(|tag| (tag, ty.clone())));
            ty
        });
        if let Some(identifier) = identifier.as_ref().filter(|_| declarations.is_some()) {
            self.define_tag(&self.word(kind.span), identifier, &ty);
        }
        if let TypeKind::Record(index) = ty.kind {
            let is_plain = declarations.is_none() || self.has_plain_members(record);
            for declaration in declarations.iter().flatten() {
                if let StructDeclaration::Field(field) = &declaration.node {
                    let members = self.members(field, kind.node == StructKind::Union);
                    let layout = &mut self.program.layouts[index.0];
                    layout.has_anonymous |= field.node.declarators.is_empty();
                    layout.members.extend(members.into_iter().map(|member| match is_plain {
                        true => member,
                        false => Member { ty: TypeKind::Other.into(), ..member },
                    }));
                }
            }
        }
        ty
    }

    /// Whether its members are stored, and may be accessed, like variables of their types.
    fn has_plain_members(&self, record: &Node<StructType>) -> bool {
        let (whole, order) = (self.text.decorated_extent(record.span), "scalar_storage_order");
        let mut earlier = self.stream.compiled_pragmas.iter().filter(|(at, _)| *at < whole.end);
        let last = earlier.rfind(|(_, words)| words.first().is_some_and(|word| word.is(order)));
        last.is_none_or(|(_, words)| words.iter().any(|word| word.is("default")))
            && !self.stream.has_attribute(whole, &["may_alias", order])
    }

    /// The members of an anonymous struct count as those of the struct around it. Where a union is
    /// involved they are left out, since a flat list cannot say which of them overlap.
    fn members(&mut self, field: &Node<StructField>, in_union: bool) -> Vec<Member> {
        let base = self.named_type(&field.node.specifiers);
        let declaration = self.text.statement_extent(field.span);
        if let ([], TypeKind::Record(inner)) = (&field.node.declarators[..], &base.kind) {
            let inner = &self.program.layouts[inner.0];
            let is_flat = inner.name.is_none() && !inner.is_union && !in_union;
            return if is_flat { inner.members.clone() } else { Vec::new() };
        }
        let named = field.node.declarators.iter().filter_map(|member| {
            let (at, ty) = self.declarator(base.clone(), member.node.declarator.as_ref()?);
            let mut ty = self.unless_retyped(ty, &[declaration]);
            if let Some(width) = &member.node.bit_width {
                let width = self.term(width);
                ty = self.bit_field(&ty, self.evaluator().value(&width));
            }
            let name = self.stream.tokens[at?].text.clone();
            Some(Member { name, ty, is_bit_field: member.node.bit_width.is_some(), declaration })
        });
        named.collect()
    }

    /// The type that a bit-field has in arithmetic. Compilers differ on a wide one of a long type.
    fn bit_field(&self, declared: &Type, width: Option<i128>) -> Type {
        let int = self.target.integer(Rank::Int, true);
        match declared.as_integer().zip(width) {
            Some((own, width)) if own.rank <= Rank::Int && width == own.bits.into() => {
                declared.clone()
            }
            Some((_, width)) if width < int.bits.into() => {
                self.target.int().qualified(declared.qualifiers())
            }
            _ => TypeKind::Other.into(),
        }
    }

    /// As in gcc and clang, an enumeration is `unsigned` unless a constant is negative.
    fn enumeration(&mut self, enumeration: &Node<EnumType>) -> Type {
        let EnumType { identifier, enumerators } = &enumeration.node;
        let tag = identifier.as_ref().map(|identifier| self.word(identifier.span));
        if enumerators.is_empty() {
            return tag.and_then(|tag| self.find_tag(&tag)).unwrap_or(TypeKind::Other.into());
        }
        let whole = self.text.decorated_extent(enumeration.span);
        let int = self.target.integer(Rank::Int, true);
        let (mut next, mut values) = (Some(0), Vec::new());
        let (fixed, first) = (self.fixed_type(whole), self.program.entities.len());
        let own = fixed.clone().unwrap_or(self.target.int());
        // A constant may be printed as a plain number, which must compute like it.
        let is_plain = self.target.promoted(&own).as_integer() == Some(int);
        for enumerator in enumerators {
            let given = enumerator.node.expression.as_ref().map(|value| self.term(value));
            let value = given.map_or(next, |term| self.evaluator().value(&term));
            let value =
                value.filter(|value| (Integer::min(int)..=Integer::max(int)).contains(value));
            next = value.map(|value| value + 1);
            values.push(value);
            let at = self.text.token_at(enumerator.span.start);
            let mut entity =
                self.entity(at, EntityKind::Enumerator(value.filter(|_| is_plain)), own.clone());
            entity.specifiers = whole;
            self.add(entity);
        }
        // Since C23, one constant that needs a wider type gives that to all.
        if self.target.is_c23 && fixed.is_none() && values.contains(&None) {
            for entity in
                self.program.entities[first..].iter_mut().filter(|it| it.specifiers == whole)
            {
                (entity.kind, entity.ty) = (EntityKind::Enumerator(None), TypeKind::Other.into());
            }
        }
        let is_packed =
            self.target.dialect.short_enums || self.stream.has_attribute(whole, &["packed"]);
        let signed = values.iter().flatten().any(|&value| value < 0);
        let holds_all = |&rank: &Rank| {
            let ty = self.target.integer(rank, signed);
            values.iter().all(|value| {
                value.is_some_and(|it| (Integer::min(ty)..=Integer::max(ty)).contains(&it))
            })
        };
        let ranks = [Rank::Char, Rank::Short, Rank::Int].into_iter();
        let rank = ranks.filter(|&rank| is_packed || rank == Rank::Int).find(holds_all);
        let ty = rank.map_or(TypeKind::Other.into(), |rank| self.target.ty(rank, signed));
        let ty = self.unless_retyped(fixed.unwrap_or(ty), &[whole]);
        self.scope().tags.extend(tag.map(|tag| (tag, ty.clone())));
        if let Some(identifier) = identifier {
            self.define_tag("enum", identifier, &ty);
        }
        ty
    }

    fn define_tag(&mut self, kind: &str, tag: &Node<Identifier>, ty: &Type) {
        let entity = self.entity(self.text.token_at(tag.span.start), EntityKind::Tag, ty.clone());
        self.add(Entity { name: format!("{kind} {}", entity.name).into(), ..entity });
    }

    /// The type, unless an attribute among the tokens makes it another.
    pub(super) fn unless_retyped(&self, ty: Type, extents: &[Extent]) -> Type {
        let names = ["vector_size", "ext_vector_type", "mode", "may_alias", "address_space"];
        match extents.iter().any(|&extent| self.stream.has_attribute(extent, &names)) {
            true => TypeKind::Other.into(),
            false => ty,
        }
    }
}
