//! What a caller must know of a file: its functions' parameters and its global variables.

use super::constant::Evaluator;
use super::parse::parse;
use super::preprocess::{FileKind, Stream};
use super::target::Target;
use crate::diag::Fault;
use crate::ir::dialect::Dialect;
use crate::ir::program::{Entity, Member};
use crate::ir::region::{Storage, SymbolId};
use crate::ir::types::{Float, Type, TypeKind};
use crate::options::Options;
use std::collections::HashSet;
use std::path::Path;

/// A shorter array holds channels or the taps of a filter, whatever the sizes of a call.
const LEAST_SIZED_LENGTH: i64 = 17;
/// Ends the description of a linked structure.
const MOST_PARTS: usize = 2000;
const MOST_POINTERS: usize = 3;

pub struct Interface {
    pub has_main: bool,
    /// Whether its flags let the compiler round sums as it likes.
    pub reorders_sums: bool,
    pub functions: Vec<Function>,
    /// Those that the file defines and that can change.
    pub globals: Vec<Global>,
    /// Of the arrays among all these that look sized for the problem.
    pub least_fixed_length: Option<i64>,
}

pub struct Function {
    pub name: String,
    pub parameters: Vec<Variable>,
    pub result: Shape,
    /// The words of its text, but for the names of its parameters and static variables.
    pub mentions: HashSet<String>,
}

pub struct Global {
    pub variable: Variable,
    pub is_initialized: bool,
}

pub struct Variable {
    pub name: String,
    pub shape: Shape,
}

pub enum Shape {
    Integer {
        bits: u32,
    },
    /// Real or complex.
    Float(Float),
    Pointer(Box<Shape>),
    Array(Box<Shape>),
    /// The last member of a struct, which reaches as far as its block does.
    Flexible(Box<Shape>),
    /// A struct, with its name as a type.
    Record {
        name: Option<String>,
        members: Vec<Variable>,
    },
    Void,
    Other,
}

impl Interface {
    pub fn read(path: &Path, source: &[u8], options: &Options) -> Result<Interface, Fault> {
        let stream = Stream::read(path, source, options)?;
        let target = Target::new(&stream.macros, Dialect::new(&stream, options));
        Ok(Interface::of(&stream, Evaluator { program: &parse(&stream, &target), target: &target }))
    }

    fn of(stream: &Stream, evaluator: Evaluator) -> Interface {
        let (program, reorders_sums) = (evaluator.program, evaluator.target.dialect.reorders_sums);
        let mut describer = Describer { evaluator, parts: 0, lengths: Vec::new() };
        let is_own = |token: usize| stream.origins[token].place == FileKind::Main;
        let mut functions = Vec::new();
        for function in program.functions.iter().filter(|function| is_own(function.extent.start)) {
            let entity = program.entity(function.entity);
            let TypeKind::Function(result) = &entity.ty.kind else { continue };
            let parameter = |&id: &SymbolId| describer.variable(program.entity(id));
            let parameters = function.parameters.iter().map(parameter).collect();
            let result = describer.shape(result, 0);
            let words = stream.slice(function.extent).iter().filter(|token| token.is_word());
            let mut mentions: HashSet<_> = words.map(|word| word.text.to_string()).collect();
            let statics = program.entities.iter().filter(|it| {
                function.extent.contains(it.declarator)
                    && it.storage() == Some(Storage::Static)
                    && !it.is_exposed
            });
            for own in function.parameters.iter().map(|&id| program.entity(id)).chain(statics) {
                mentions.remove(&*own.name);
            }
            functions.push(Function {
                name: entity.name.to_string(),
                parameters,
                result,
                mentions,
            });
        }
        let is_global = |entity: &&Entity| {
            let is_extern = stream.slice(entity.specifiers).iter().any(|word| word.is("extern"));
            entity.storage() == Some(Storage::Static)
                && is_own(entity.declarator.start)
                && !program.functions.iter().any(|f| f.extent.contains(entity.declarator))
                && !is_extern
                && !entity.ty.element().is_const
        };
        let global = |entity: &Entity| Global {
            variable: describer.variable(entity),
            is_initialized: entity.initializer.is_some(),
        };
        let globals = program.entities.iter().filter(is_global).map(global).collect();
        let has_main = stream.tokens.windows(2).any(|pair| pair[0].is("main") && pair[1].is("("));
        let sized = describer.lengths.into_iter().filter(|&length| length >= LEAST_SIZED_LENGTH);
        Interface { has_main, reorders_sums, functions, globals, least_fixed_length: sized.min() }
    }
}

struct Describer<'a> {
    evaluator: Evaluator<'a>,
    /// Of the variable at hand.
    parts: usize,
    lengths: Vec<i64>,
}

impl Describer<'_> {
    fn variable(&mut self, entity: &Entity) -> Variable {
        self.parts = 0;
        Variable { name: entity.name.to_string(), shape: self.shape(&entity.ty, 0) }
    }

    fn shape(&mut self, ty: &Type, pointers: usize) -> Shape {
        self.parts += 1;
        match &ty.kind {
            _ if self.parts > MOST_PARTS || pointers > MOST_POINTERS => Shape::Other,
            TypeKind::Integer(integer) => Shape::Integer { bits: integer.bits },
            TypeKind::Float(float) | TypeKind::Complex(float) => Shape::Float(*float),
            TypeKind::Pointer(target) => Shape::Pointer(Box::new(self.shape(target, pointers + 1))),
            TypeKind::Array(element, length) => {
                let length = length.as_ref().and_then(|length| self.evaluator.value(length));
                self.lengths.extend(length.and_then(|length| i64::try_from(length).ok()));
                Shape::Array(Box::new(self.shape(element, pointers)))
            }
            TypeKind::Record(index) => {
                let layout = &self.evaluator.program.layouts[index.0];
                let members = &layout.members;
                if layout.is_union || members.is_empty() || members.iter().any(|m| m.is_bit_field) {
                    return Shape::Other;
                }
                let variable = |member: &Member| Variable {
                    name: member.name.to_string(),
                    shape: self.shape(&member.ty, pointers),
                };
                let mut variables: Vec<Variable> = members.iter().map(variable).collect();
                // Code from before C99 gives such an array one element, or none.
                if let [
                    _,
                    ..,
                    Member { ty: Type { kind: TypeKind::Array(element, length), .. }, .. },
                ] = &members[..]
                    && length
                        .as_ref()
                        .is_none_or(|it| self.evaluator.value(it).is_some_and(|it| it <= 1))
                {
                    variables[members.len() - 1].shape =
                        Shape::Flexible(Box::new(self.shape(element, pointers)));
                }
                Shape::Record { name: layout.name.clone(), members: variables }
            }
            TypeKind::Void => Shape::Void,
            TypeKind::Function(_) | TypeKind::Other => Shape::Other,
        }
    }
}
