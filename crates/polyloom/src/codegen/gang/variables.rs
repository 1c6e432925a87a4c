//! The variables that each iteration has for itself.
//!
//! In straight code a variable stands for the value that it was last given. It also has a home, which
//! is read only after a branch or a loop that may have assigned it. A home is a scalar until a round
//! finds that the variable varies.

use super::builder::{Builder, Lanes, Varying, cast, lane_type, set};
use crate::ir::region::SymbolId;
use crate::ir::types::{Type, TypeKind};
use crate::loops::{Op, StorageId, Value};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Symbol(SymbolId),
    Storage(StorageId),
    /// One of the vectorizer's, by the order in which it was made.
    Own(usize),
}

#[derive(Clone)]
struct Variable {
    ty: Type,
    hint: Rc<str>,
    /// One scalar, or a vector for each part. A pointer has none.
    home: Vec<Value>,
    /// Absent where the value is in the home.
    known: Option<Lanes>,
    /// How many masks were around its declaration.
    depth: usize,
    defined: Defined,
}

/// The lanes in which a variable has a value. An assignment need not spare the others.
#[derive(Clone, Copy, PartialEq)]
enum Defined {
    Nowhere,
    Under(usize),
    Anywhere,
}

pub struct Variables {
    all: HashMap<Key, Variable>,
    /// The registers that name the vectorizer's own variables in scalar code.
    own: HashMap<usize, Key>,
    pub varying: HashSet<Key>,
    read_as_scalars: HashSet<Key>,
}

impl Variables {
    pub fn new(varying: HashSet<Key>) -> Variables {
        Variables {
            all: HashMap::new(),
            own: HashMap::new(),
            varying,
            read_as_scalars: HashSet::new(),
        }
    }

    /// Whether a scalar home was read, of a variable that varies.
    pub fn has_misjudged(&self) -> bool {
        !self.varying.is_disjoint(&self.read_as_scalars)
    }

    /// The variable that a scalar value is, if it is one of these.
    pub fn key(&self, value: &Value) -> Option<Key> {
        let key = match &value.op {
            Op::Variable(symbol) => Key::Symbol(*symbol),
            Op::Element(address) if address.coordinates.is_empty() => {
                Key::Storage(address.storage?)
            }
            Op::Register(register) => *self.own.get(&register.id)?,
            _ => return None,
        };
        self.all.contains_key(&key).then_some(key)
    }

    /// Those that some code assigns.
    pub fn targets<'v>(&self, code: impl IntoIterator<Item = &'v Value>) -> Vec<Key> {
        let mut found = Vec::new();
        for value in code {
            value.visit(&mut |it| found.extend(it.target().and_then(|it| self.key(it))));
        }
        itertools::Itertools::unique(found.into_iter()).collect()
    }
}

impl Builder<'_> {
    pub fn declare(&mut self, key: Key, hint: &str, ty: &Type) -> Option<()> {
        let mut home = Vec::new();
        if !matches!(ty.kind, TypeKind::Pointer(_)) {
            let element = lane_type(ty)?;
            let vector = self.variables.varying.contains(&key).then(|| self.vector(&element));
            for _ in 0..vector.as_ref().map_or(1, |_| self.shape.parts) {
                let register = self.mutable(
                    hint,
                    if vector.is_some() { &element } else { ty },
                    vector.clone(),
                );
                let zero =
                    if vector.is_some() { self.constant(0, &element) } else { Value::number(0) };
                self.emit(set(&register, zero));
                home.push(register);
            }
        }
        let (ty, hint, depth) = (ty.clone(), hint.into(), self.masks.len());
        let variable = Variable { ty, hint, home, known: None, depth, defined: Defined::Nowhere };
        self.variables.all.insert(key, variable);
        Some(())
    }

    /// Declares a variable of the vectorizer's, and gives what names it in scalar code.
    pub fn own_variable(&mut self, hint: &str, ty: &Type) -> Option<Value> {
        let (name, key) = (self.register(hint, ty, None), Key::Own(self.variables.own.len()));
        let Op::Register(register) = &name.op else { return None };
        self.variables.own.insert(register.id, key);
        self.declare(key, hint, ty)?;
        Some(name)
    }

    /// What names the value in scalar code.
    pub fn named(&mut self, value: Lanes) -> Option<Value> {
        let name = self.own_variable("t", &value.ty().clone())?;
        self.assign(self.variables.key(&name)?, value)?;
        Some(name)
    }

    pub fn is_uniform_variable(&self, key: Key) -> bool {
        let variable = &self.variables.all[&key];
        match &variable.known {
            Some(Lanes::Address(pointer)) => self.is_uniform(pointer),
            Some(known) => matches!(known, Lanes::Uniform(_)),
            None => variable.home.iter().all(|it| it.vector().is_none()),
        }
    }

    pub fn read(&mut self, key: Key) -> Option<Lanes> {
        let Variable { ty, home, known, .. } = &self.variables.all[&key];
        match (known, &home[..]) {
            (Some(known), _) => Some(known.clone()),
            (None, []) => None,
            (None, [scalar]) if scalar.vector().is_none() => {
                let scalar = scalar.clone();
                self.variables.read_as_scalars.insert(key);
                Some(Lanes::Uniform(scalar))
            }
            (None, parts) => Some(Lanes::Varying(Varying::new(parts.to_vec(), ty))),
        }
    }

    /// Gives the lanes that run a value of the variable's type.
    pub fn assign(&mut self, key: Key, value: Lanes) -> Option<()> {
        let Variable { depth, defined, .. } = self.variables.all[&key];
        let own = self.masks.last().map_or(Defined::Anywhere, |it| Defined::Under(it.id));
        if depth == self.masks.len() || [Defined::Nowhere, own].contains(&defined) {
            self.variables.all.get_mut(&key)?.defined = own;
            return self.overwrite(key, value);
        }
        // Only the tests since the declaration tell its lanes apart.
        let tests: Vec<_> = self.masks[depth..].iter().map(|it| it.own.clone()).collect();
        let test = match tests.iter().all(|it| it.is_coherent()) {
            true => tests.into_iter().reduce(|a, b| self.conjunction(&a, &b))?,
            false => super::conditions::Condition::new(self.masks.last()?.all.parts.clone()),
        };
        let old = self.read(key)?;
        let merged = self.selected(&test, value, old)?;
        if !self.masks.iter().any(|it| defined == Defined::Under(it.id)) {
            self.variables.all.get_mut(&key)?.defined = Defined::Anywhere;
        }
        self.overwrite(key, Lanes::Varying(merged))
    }

    /// Takes a value that the lanes which run have written one by one, and the others have kept.
    pub fn written_by_lanes(&mut self, key: Key, value: Lanes) -> Option<()> {
        self.variables.all.get_mut(&key)?.defined = Defined::Anywhere;
        self.overwrite(key, value)
    }

    /// Gives all lanes a value.
    fn overwrite(&mut self, key: Key, value: Lanes) -> Option<()> {
        let Variable { hint, home, .. } = self.variables.all[&key].clone();
        let value = match value {
            Lanes::Uniform(scalar) => Lanes::Uniform(self.keep(&hint, scalar)),
            // A ramp's vectors are computed only where they are needed, which is seldom.
            Lanes::Varying(it) if it.ramp.is_none() || !it.parts.iter().all(Value::is_small) => {
                Lanes::Varying(Varying { parts: self.keep_all(&hint, it.parts), ..it })
            }
            other => other,
        };
        match (&value, &home[..]) {
            (Lanes::Address(_), []) => {}
            (Lanes::Uniform(scalar), [only]) if only.vector().is_none() => {
                self.emit(set(only, cast(scalar, &only.ty)));
            }
            (Lanes::Varying(_), [only]) if only.vector().is_none() => {
                _ = self.variables.varying.insert(key)
            }
            _ => {
                let parts = self.varying(value.clone())?.parts;
                (parts.len() == home.len()).then_some(())?;
                home.iter().zip(parts).for_each(|(home, part)| self.emit(set(home, part)));
            }
        }
        self.variables.all.get_mut(&key)?.known = Some(value);
        Some(())
    }

    /// Runs `build` with the vectors of the variables in some scalar code in registers.
    pub fn settled<T>(&mut self, code: &[&Value], build: impl FnOnce(&mut Self) -> T) -> T {
        let (mut pending, mut before) =
            (code.iter().map(|it| (*it).clone()).collect::<Vec<_>>(), Vec::new());
        while let Some(value) = pending.pop() {
            let mut keys = Vec::new();
            value.visit(&mut |it| keys.extend(self.variables.key(it)));
            for key in keys {
                match self.variables.all[&key].known.clone() {
                    Some(Lanes::Address(pointer)) => pending.push(pointer),
                    Some(Lanes::Varying(it))
                        if it.parts.iter().any(|it| !matches!(it.op, Op::Register(_))) =>
                    {
                        let parts = self.keep_all("t", it.parts.clone());
                        self.set_known(key, Some(Lanes::Varying(Varying { parts, ..it.clone() })));
                        before.push((key, it));
                    }
                    _ => {}
                }
            }
        }
        let built = build(self);
        before.into_iter().for_each(|(key, it)| self.set_known(key, Some(Lanes::Varying(it))));
        built
    }

    /// Notes that the variables in a value were taken for uniform.
    pub fn misjudge(&mut self, value: &Value) {
        let mut keys = Vec::new();
        value.visit(&mut |it| keys.extend(self.variables.key(it)));
        keys.retain(|key| self.variables.all[key].home.iter().all(|it| it.vector().is_none()));
        self.variables.read_as_scalars.extend(keys);
    }

    pub fn set_known(&mut self, key: Key, known: Option<Lanes>) {
        self.variables.all.entry(key).and_modify(|it| it.known = known);
    }

    /// Sends the variables back to their homes, where control flow joins.
    pub fn forget(&mut self, keys: &[Key]) {
        keys.iter().for_each(|key| self.set_known(*key, None));
    }

    /// The same before a loop that assigns them, whose later iterations find values in the lanes that run now.
    pub fn forget_before_loop(&mut self, keys: &[Key]) {
        self.forget(keys);
        let own = self.masks.last().map_or(Defined::Anywhere, |it| Defined::Under(it.id));
        for key in keys {
            self.variables.all.entry(*key).and_modify(|it| {
                let is_within = it.defined == Defined::Nowhere || it.defined == own;
                it.defined = if is_within { own } else { Defined::Anywhere };
            });
        }
    }

    /// Treats a variable that nothing reads after the innermost mask as declared under it.
    pub fn confine(&mut self, key: Key) {
        let depth = self.masks.len();
        self.variables.all.entry(key).and_modify(|it| it.depth = depth);
    }
}
