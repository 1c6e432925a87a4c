//! Storage for buffers and promotions: variables, small arrays, and the heap for the rest.

use super::actions::Store;
use super::c::Stmt;
use super::heap::{Heap, Reservation};
use super::printer::Printer;
use super::sum::Sum;
use crate::ir::types::Type;
use itertools::Itertools;
use polyloom_isl::{Error, PwAff, Result};
use std::collections::BTreeSet;

/// The most that one array, and that all of a region's arrays together, may take of the stack.
const STACK_BYTES_EACH: i128 = 4 << 10;
const STACK_BYTES_IN_ALL: i128 = 32 << 10;
/// Arrays this small are cleared, which costs nothing and spares a warning about unset elements.
const CLEARED_BYTES: i128 = 128;

/// What is to be declared.
pub struct Request<'r> {
    pub store: Store,
    pub hint: &'r str,
    /// The element type's specifier, and its size where that is known.
    pub element: String,
    pub bytes: Option<u64>,
    pub extents: &'r [PwAff],
    /// The vector type that holds the last coordinate, for registers.
    pub vector: Option<String>,
    /// Whether several threads run the declaration at once.
    pub threaded: bool,
    /// The type of the cells, where it is wider than that of the array's elements.
    pub widened: Option<Type>,
    /// Whether the first coordinate has unit stride, and not the last.
    pub planar: bool,
}

impl<'r> Request<'r> {
    /// For a variable of an arithmetic type.
    pub fn scalar(store: Store, hint: &'r str, element: &str) -> Request<'r> {
        Request {
            store,
            hint,
            element: element.into(),
            bytes: None,
            extents: &[],
            vector: None,
            widened: None,
            planar: false,
            threaded: false,
        }
    }
}

struct Declared {
    store: Store,
    name: String,
    /// Of each coordinate but a vector's lane; none for a scalar.
    strides: Vec<Sum>,
    is_vector: bool,
    widened: Option<Type>,
}

pub struct Memory<'a> {
    printer: &'a Printer<'a>,
    in_scope: Vec<Declared>,
    names: Vec<(Store, String)>,
    stack_bytes: i128,
    pub heap: Heap<'a>,
}

impl<'a> Memory<'a> {
    pub fn new(printer: &'a Printer<'a>) -> Memory<'a> {
        Memory {
            printer,
            in_scope: Vec::new(),
            names: Vec::new(),
            stack_bytes: 0,
            heap: Heap::new(printer),
        }
    }

    /// Declares storage, which is in scope until [`Memory::leave`].
    pub fn enter(&mut self, request: &Request) -> Result<Stmt> {
        let Request { store, element, vector, .. } = request;
        let extents = request.extents.iter().map(|extent| self.printer.value(extent));
        let mut extents: Vec<Sum> = extents.try_collect()?;
        let cells =
            extents.iter().try_fold(1i128, |cells, extent| cells.checked_mul(extent.as_number()?));
        let bytes =
            cells.zip(request.bytes).map(|(cells, bytes)| cells.saturating_mul(bytes.into()));
        let on_stack = bytes.filter(|&bytes| {
            bytes <= STACK_BYTES_EACH
                && (bytes <= 8 * CLEARED_BYTES || self.stack_bytes + bytes <= STACK_BYTES_IN_ALL)
        });
        if vector.is_some() {
            extents.pop();
        }
        if request.planar {
            extents.reverse();
        }
        let (name, mut strides, declaration) = if request.extents.is_empty() {
            let name = self.name(request);
            let zero = if request.bytes.is_some() { "0" } else { "{0}" };
            (name.clone(), Vec::new(), format!("{element} {name} = {zero};"))
        } else if let Some(bytes) = on_stack {
            self.stack_bytes += bytes;
            let (name, strides) = (self.name(request), strides(&extents));
            let cells = extents.iter().fold(Sum::number(1), |cells, extent| cells.times(extent));
            let declaration = match vector {
                Some(vector) => format!("{vector} {name}[{cells}] = {{{{0}}}};"),
                None if bytes <= CLEARED_BYTES => format!("{element} {name}[{cells}] = {{0}};"),
                None => format!("{element} {name}[{cells}];"),
            };
            (name, strides, declaration)
        } else if vector.is_some() {
            return Err(Error::Failed("too many registers".into()));
        } else {
            let name = self.name(request);
            let reserved = self.heap.reserve(request, extents, name);
            (reserved.name.clone(), strides(&reserved.extents), reserved.declaration.clone())
        };
        if request.planar {
            strides.reverse();
        }
        self.in_scope.push(Declared {
            store: *store,
            name,
            strides,
            is_vector: vector.is_some(),
            widened: request.widened.clone(),
        });
        Ok(Stmt::Declare(declaration))
    }

    /// Ends the scope of the latest declaration, and gives its name.
    pub fn leave(&mut self) -> String {
        self.in_scope.pop().map(|declared| declared.name).unwrap_or_default()
    }

    /// The same store gets the same name each time, unless one of that name is in scope.
    fn name(&mut self, request: &Request) -> String {
        let is_free = |name: &String| self.in_scope.iter().all(|declared| declared.name != *name);
        let known = self.names.iter().find(|(store, name)| {
            *store == request.store && name.starts_with(request.hint) && is_free(name)
        });
        known.map(|(_, name)| name.clone()).unwrap_or_else(|| {
            let name = self.printer.fresh(request.hint);
            self.names.push((request.store, name.clone()));
            name
        })
    }

    /// The lvalue of a cell.
    pub fn cell(&self, store: Store, coordinates: &[Sum]) -> Result<String> {
        let declared = self.declared(store)?;
        let Declared { name, strides, is_vector, .. } = declared;
        Ok(match coordinates.last() {
            None => name.clone(),
            Some(lane) if *is_vector => format!("{name}[{}][{lane}]", index(strides, coordinates)),
            Some(_) => format!("{name}[{}]", index(strides, coordinates)),
        })
    }

    /// The distance between rows along the last coordinate, if it is constant and they are dense.
    pub fn row_length(&self, store: Store) -> Option<i128> {
        let declared = self.declared(store).ok().filter(|declared| !declared.is_vector)?;
        let [.., row, cell] = &declared.strides[..] else { return None };
        row.as_number().filter(|_| cell.as_number() == Some(1))
    }

    /// The constants that address the heap: its strides so far, and the pointers in scope.
    pub fn constants(&self) -> BTreeSet<String> {
        let mut constants = BTreeSet::new();
        for Reservation { name, extents, .. } in &self.heap.reservations {
            for stride in strides(extents) {
                constants.extend(crate::codegen::c::words(&stride.to_string()).map(String::from));
            }
            if self.in_scope.iter().any(|declared| declared.name == *name) {
                constants.insert(name.clone());
            }
        }
        constants
    }

    /// The vector variable whose first lane is this cell, if there is one.
    pub fn register(&self, store: Store, coordinates: &[Sum]) -> Option<String> {
        let declared = self.declared(store).ok().filter(|declared| declared.is_vector)?;
        (coordinates.last()?.as_number() == Some(0))
            .then(|| format!("{}[{}]", declared.name, index(&declared.strides, coordinates)))
    }

    pub fn widened(&self, store: Store) -> Option<&Type> {
        self.declared(store).ok()?.widened.as_ref()
    }

    fn declared(&self, store: Store) -> Result<&Declared> {
        let found = self.in_scope.iter().rev().find(|declared| declared.store == store);
        found.ok_or_else(|| Error::Failed(format!("{store:?} is not in scope")))
    }
}

fn strides(extents: &[Sum]) -> Vec<Sum> {
    let from = |at: usize| {
        extents[at + 1..].iter().fold(Sum::number(1), |stride, extent| stride.times(extent))
    };
    (0..extents.len()).map(from).collect()
}

fn index(strides: &[Sum], coordinates: &[Sum]) -> Sum {
    let terms = coordinates.iter().zip(strides);
    terms.fold(Sum::default(), |index, (coordinate, stride)| {
        index.plus(1, &coordinate.times(stride))
    })
}
